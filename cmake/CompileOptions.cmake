set(COVEY_SANITIZERS -fsanitize=address,undefined -fno-sanitize-recover=all)

# The settings of every target that this project compiles.
function(covey_compile_options target)
  target_compile_features(${target} PRIVATE cxx_std_17)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cpp/src ${PROJECT_SOURCE_DIR}/cpp/include)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON CXX_EXTENSIONS OFF COMPILE_WARNING_AS_ERROR ${COVEY_WERROR})
  if(COVEY_PYTHON)
    set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  endif()
  if(MSVC)
    target_compile_options(${target} PRIVATE /W3 /fp:precise)
  else()
    # The reference distance is defined without FMA, so the compiler may not fuse on its own.
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -ffp-contract=off -fno-math-errno)
  endif()
  if(COVEY_SANITIZE)
    target_compile_options(${target} PRIVATE ${COVEY_SANITIZERS} -O1 -g1)
  endif()
endfunction()
