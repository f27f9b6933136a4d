cmake_minimum_required(VERSION 3.24...4.0)
project(covey VERSION 0.1.0 LANGUAGES CXX)

option(COVEY_PYTHON "Build the Python extension" OFF)
option(COVEY_TESTS "Build the C++ tests" OFF)
option(COVEY_WERROR "Treat compiler warnings as errors" OFF)
option(COVEY_PRECOMPILE "Precompile the standard headers, which speeds up a build without ccache" OFF)
option(COVEY_EMULATE_AVX512 "For tests: build the avx512 level from scalar code, which any x86-64 runs" OFF)
set(COVEY_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=: address,undefined or thread")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

if(COVEY_PYTHON)
  set(BUILD_SHARED_LIBS OFF) # The extension holds the library.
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
if(COVEY_PRECOMPILE)
  target_precompile_headers(covey PRIVATE <algorithm> <atomic> <cmath> <condition_variable> <functional> <memory>
                                          <numeric> <optional> <random> <sstream> <thread> <variant> <vector>)
endif()
if(COVEY_SANITIZE)
  target_link_options(covey PUBLIC ${COVEY_SANITIZERS})
endif()
# Before 1.0, a minor release may change the binary interface.
set_target_properties(covey PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  WINDOWS_EXPORT_ALL_SYMBOLS ON)

if(COVEY_PYTHON)
  add_subdirectory(python)
else()
  include(cmake/Install.cmake)
endif()

if(COVEY_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
