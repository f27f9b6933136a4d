find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

file(GLOB bindings CONFIGURE_DEPENDS bindings/*.cpp)
pybind11_add_module(_covey NO_EXTRAS ${bindings})
covey_compile_options(_covey)
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set_target_properties(_covey PROPERTIES UNITY_BUILD ON) # most of a file's time goes on pybind11
endif()
if(NOT MSVC)
  target_compile_options(_covey PRIVATE -O1) # no loop here is hot, and pybind11 is slow to optimise
endif()
target_compile_definitions(_covey PRIVATE COVEY_VERSION="${PROJECT_VERSION}")
target_link_libraries(_covey PRIVATE covey::covey)
install(TARGETS _covey DESTINATION covey)
