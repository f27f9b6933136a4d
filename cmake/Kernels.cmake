# Compiles the kernel sources once per instruction set and adds the objects to `target`.
# cpp/src/simd/lanes.hpp gives the rules that such a source must keep.
function(covey_add_kernels target)
  if(CMAKE_OSX_ARCHITECTURES MATCHES ";")
    message(FATAL_ERROR "covey builds for one architecture at a time: join the results with lipo.")
  endif()
  include(CheckCXXSourceCompiles)
  check_cxx_source_compiles("
    #if !defined(__x86_64__) && !defined(_M_X64)
    #error
    #endif
    int main() {}" COVEY_TARGETS_X86_64)
  set(levels baseline)
  if(COVEY_TARGETS_X86_64)
    list(APPEND levels avx2 avx512)
  endif()
  if(MSVC)
    set(flags_avx2 /arch:AVX2)
    set(flags_avx512 /arch:AVX512)
  else()
    # Optimised even in a Debug build, so that no inline function is left out of line for the linker to share.
    set(flags_all -O3)
    if(COVEY_SANITIZE MATCHES "address")
      # These checks keep a tile's vectors out of registers, and an unrolled kernel then compiles for minutes.
      set(flags_all -fno-sanitize=null,alignment,object-size,pointer-overflow,vptr -fno-sanitize-address-use-after-scope)
    elseif(COVEY_SANITIZE)
      set(flags_all "")
    endif()
    set(flags_avx2 -mavx2 -mfma -mpopcnt)
    set(flags_avx512 ${flags_avx2} -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl)
    if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
      # GCC 12 warns about the deliberately undefined registers in its own AVX-512 header.
      list(APPEND flags_avx512 -Wno-uninitialized -Wno-maybe-uninitialized)
    endif()
  endif()
  if(COVEY_EMULATE_AVX512)
    # Sixteen lanes of scalar code take too long to optimise fully, and need no ABI for passing vectors.
    set(flags_avx512 -O1 -Wno-psabi -DXSIMD_WITH_EMULATED=1 "-DXSIMD_DEFAULT_ARCH=emulated<512>")
    list(APPEND flags_avx512 $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>) # a false alarm in xsimd's gather
    set_property(SOURCE cpp/src/simd/dispatch.cpp PROPERTY COMPILE_DEFINITIONS COVEY_EMULATE_AVX512)
  endif()
  foreach(level IN LISTS levels)
    set(objects ${target}_${level})
    add_library(${objects} OBJECT ${ARGN})
    covey_compile_options(${objects})
    target_compile_options(${objects} PRIVATE ${flags_all} ${flags_${level}})
    # Renaming xsimd's namespace keeps one level's copy of its templates away from the others.
    target_compile_definitions(${objects} PRIVATE COVEY_LEVEL=${level} xsimd=xsimd_${level})
    target_include_directories(${objects} SYSTEM PRIVATE ${COVEY_XSIMD_INCLUDE})
    set_target_properties(${objects} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${objects}>)
  endforeach()
endfunction()
