covey_find_headers(COVEY_DOCTEST_INCLUDE
  PACKAGE doctest TARGET doctest::doctest MIN_VERSION 2.4 HEADER doctest/doctest.h
  URL https://github.com/doctest/doctest/archive/refs/tags/v2.4.12.tar.gz URL_SUBDIR .)

file(GLOB tests CONFIGURE_DEPENDS *.cpp)
include(snippets.cmake)
covey_extract_snippets(${CMAKE_CURRENT_BINARY_DIR}/test_manual.cpp)
list(APPEND tests ${CMAKE_CURRENT_BINARY_DIR}/test_manual.cpp)
add_executable(covey_tests ${tests})
covey_compile_options(covey_tests)
if(NOT MSVC)
  target_compile_options(covey_tests PRIVATE -O1) # doctest's macros are slow to optimise
endif()
target_compile_definitions(covey_tests PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_include_directories(covey_tests SYSTEM PRIVATE ${COVEY_DOCTEST_INCLUDE})
target_link_libraries(covey_tests PRIVATE covey::covey Threads::Threads)

set(levels baseline)
if(COVEY_TARGETS_X86_64)
  list(APPEND levels avx2 avx512)
endif()

# One test for each file and level, so that they run in parallel. Windows looks for a DLL on the PATH.
list(FILTER tests EXCLUDE REGEX "/main.cpp$")
foreach(source IN LISTS tests)
  cmake_path(GET source STEM name)
  foreach(level IN LISTS levels)
    add_test(NAME ${name}.${level} COMMAND covey_tests --source-file=*${name}.cpp)
    set_tests_properties(${name}.${level} PROPERTIES
      ENVIRONMENT_MODIFICATION "COVEY_SIMD=set:${level};PATH=path_list_prepend:$<TARGET_FILE_DIR:covey>")
    if(NOT COVEY_EMULATE_AVX512)
      set_tests_properties(${name}.${level} PROPERTIES SKIP_RETURN_CODE 77) # The processor lacks the level.
    endif()
  endforeach()
endforeach()
