#pragma once

#include <cstddef>

#include "simd/dispatch.hpp"

namespace covey::simd {

template <class T>
struct SparseKernels {
  /// A sparse row's dot product, computed in T, with each of `centers` dense vectors, which `by_column` holds
  /// a column at a time. Both `by_column` and `out` have room for kMaxLanes more values.
  void (*dots)(const std::size_t* columns, const double* values, std::size_t stored, const T* by_column,
               std::size_t centers, double* out);
};

COVEY_DECLARE_KERNELS(SparseKernels<float>);
COVEY_DECLARE_KERNELS(SparseKernels<double>);

}  // namespace covey::simd
