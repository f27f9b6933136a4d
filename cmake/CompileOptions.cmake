set(COVEY_SANITIZERS -fsanitize=${COVEY_SANITIZE} -fno-sanitize-recover=all)

if(CMAKE_CXX_COMPILER_ID STREQUAL "MSVC" AND MSVC_VERSION LESS 1930)
  message(FATAL_ERROR "covey needs Visual Studio 2022 or newer: older ones fuse multiplications, which changes results.")
endif()

# The settings of every target that this project compiles.
function(covey_compile_options target)
  target_compile_features(${target} PRIVATE cxx_std_17)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cpp/src ${PROJECT_SOURCE_DIR}/cpp/include)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_EXTENSIONS OFF COMPILE_WARNING_AS_ERROR ${COVEY_WERROR})

  # GCC does not inline a function that another library could replace, so rule that out.
  if(NOT BUILD_SHARED_LIBS)
    set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  elseif(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  endif()

  # The reference distance is defined without FMA, so the compiler may not fuse on its own.
  if(NOT MSVC)
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -ffp-contract=off -fno-math-errno)
  elseif(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    target_compile_options(${target} PRIVATE /W3 /clang:-ffp-contract=off /clang:-fno-math-errno)
  else()
    # The three silenced warnings are about narrowing numbers, which -Wall does not report either.
    target_compile_options(${target} PRIVATE /W3 /wd4244 /wd4267 /wd4305 /fp:precise
                                             /permissive- /Zc:lambda /Zc:__cplusplus /utf-8 /bigobj /MP)
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
    target_compile_options(${target} PRIVATE -Wno-psabi) # notes on how GCC 9 passed small structs
  endif()
  if(WIN32)
    target_compile_definitions(${target} PRIVATE NOMINMAX _CRT_SECURE_NO_WARNINGS)
  endif()
  if(COVEY_SANITIZE)
    target_compile_options(${target} PRIVATE ${COVEY_SANITIZERS} -O1 -g1)
  endif()
endfunction()
