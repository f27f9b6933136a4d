include(FetchContent)
find_package(Threads REQUIRED)

# Sets `variable` to the include directory of a private, header-only dependency. It is taken from an
# installed CMake package, else from a Python build requirement (SUFFIXES), else downloaded from URL.
function(covey_find_headers variable)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PACKAGE;TARGET;MIN_VERSION;HEADER;URL;URL_SUBDIR" "SUFFIXES")
  if(${variable})
    return()
  endif()
  find_package(${arg_PACKAGE} CONFIG QUIET)
  if(TARGET ${arg_TARGET} AND ${arg_PACKAGE}_VERSION VERSION_GREATER_EQUAL arg_MIN_VERSION)
    get_target_property(directory ${arg_TARGET} INTERFACE_INCLUDE_DIRECTORIES)
  else()
    # System paths are skipped: a copy there has a CMake package, which was just found too old.
    find_path(directory ${arg_HEADER} PATH_SUFFIXES ${arg_SUFFIXES}
              NO_CACHE NO_CMAKE_SYSTEM_PATH NO_SYSTEM_ENVIRONMENT_PATH NO_CMAKE_FIND_ROOT_PATH)
  endif()
  if(NOT directory)
    # A SOURCE_SUBDIR with no CMakeLists.txt fetches the headers without adding the project's targets.
    FetchContent_Declare(covey_${arg_PACKAGE} URL ${arg_URL} SOURCE_SUBDIR headers-only)
    FetchContent_MakeAvailable(covey_${arg_PACKAGE})
    FetchContent_GetProperties(covey_${arg_PACKAGE} SOURCE_DIR directory)
    set(directory ${directory}/${arg_URL_SUBDIR})
  endif()
  set(${variable} ${directory} PARENT_SCOPE)
endfunction()

covey_find_headers(COVEY_XSIMD_INCLUDE
  PACKAGE xsimd TARGET xsimd MIN_VERSION 13 HEADER xsimd/xsimd.hpp SUFFIXES pythran
  URL https://github.com/xtensor-stack/xsimd/archive/refs/tags/14.1.0.tar.gz URL_SUBDIR include)
