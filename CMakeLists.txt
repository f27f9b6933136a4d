cmake_minimum_required(VERSION 3.24...4.0)
project(covey VERSION 0.1.0 LANGUAGES CXX)

option(COVEY_PYTHON "Build the Python extension" OFF)
option(COVEY_TESTS "Build the C++ tests" OFF)
option(COVEY_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/CompileOptions.cmake)
include(cmake/Kernels.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/src/*.cpp)
file(GLOB kernel_sources CONFIGURE_DEPENDS cpp/src/simd/*_kernels.cpp)
list(REMOVE_ITEM sources ${kernel_sources})

add_library(covey ${sources})
add_library(covey::covey ALIAS covey)
covey_compile_options(covey)
covey_add_kernels(covey ${kernel_sources})
target_compile_features(covey PUBLIC cxx_std_17)
target_include_directories(covey PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include>
                                        $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_include_directories(covey SYSTEM PRIVATE ${COVEY_XSIMD_INCLUDE})
target_link_libraries(covey PRIVATE Threads::Threads)
set_target_properties(covey PROPERTIES WINDOWS_EXPORT_ALL_SYMBOLS ON)

if(COVEY_PYTHON)
  add_subdirectory(python)
else()
  include(cmake/Install.cmake)
endif()

if(COVEY_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
