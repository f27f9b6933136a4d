// Chooses, at run time, among the builds of a table of kernels.
//
// A topic has a header `x_kernels.hpp` with a struct of function pointers and COVEY_DECLARE_KERNELS, and a
// source `x_kernels.cpp` that CMake compiles once per level. Callers fetch `simd::kernels<XKernels>()` once
// and call it for a block of rows at a time.
#pragma once

#include <cstddef>

#if defined(__x86_64__) || defined(_M_X64)
#define COVEY_X86_64
#endif

namespace covey::simd {

/// `baseline` is SSE2 on x86-64 and NEON on Arm.
enum class Level { baseline, avx2, avx512 };

/// The most float32 lanes at any level. Padding to a multiple of it suits them all.
constexpr std::size_t kMaxLanes = 16;

/// The best level that the processor has, capped by COVEY_SIMD. It is fixed for the life of the process.
Level level();

template <class Table, Level>
const Table& table_at();

template <class Table>
const Table& kernels() {
#ifdef COVEY_X86_64
  if (level() == Level::avx512) return table_at<Table, Level::avx512>();
  if (level() == Level::avx2) return table_at<Table, Level::avx2>();
#endif
  return table_at<Table, Level::baseline>();
}

}  // namespace covey::simd

#define COVEY_DECLARE_KERNELS(Table)               \
  template <>                                      \
  const Table& table_at<Table, Level::baseline>(); \
  template <>                                      \
  const Table& table_at<Table, Level::avx2>();     \
  template <>                                      \
  const Table& table_at<Table, Level::avx512>()
