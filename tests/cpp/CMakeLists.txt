find_package(doctest CONFIG REQUIRED)

file(GLOB tests CONFIGURE_DEPENDS *.cpp)
add_executable(covey_tests ${tests})
covey_compile_options(covey_tests)
if(NOT MSVC)
  target_compile_options(covey_tests PRIVATE -O1) # doctest's macros are slow to optimise
endif()
target_compile_definitions(covey_tests PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_link_libraries(covey_tests PRIVATE covey::covey doctest::doctest Threads::Threads)

# A level that the processor lacks falls back to the best one that it has.
foreach(level baseline avx2 avx512)
  add_test(NAME covey_${level} COMMAND covey_tests)
  set_tests_properties(covey_${level} PROPERTIES ENVIRONMENT COVEY_SIMD=${level})
endforeach()
