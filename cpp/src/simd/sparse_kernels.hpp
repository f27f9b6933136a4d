// Sparse rows against dense centres that are held a column at a time.
#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/dispatch.hpp"

namespace covey::simd {

template <class T>
struct SparseKernels {
  /// A sparse row's dot product, computed in T, with each of `centers` dense vectors. Both `by_column` and
  /// `out` have room for kMaxLanes more values.
  void (*dots)(const std::size_t* columns, const double* values, std::size_t stored, const T* by_column,
               std::size_t centers, double* out);
};

/// Rows of a CSR matrix, in place. Row i is `first + picks[i]`, or the entry of `subset` at that.
template <class T, class Index>
struct SparseRows {
  const T* values;
  const Index* columns;
  const Index* row_starts;
  const std::size_t* subset;  ///< may be null
  const double* scales;       ///< may be null; not indexed through `subset`
  std::size_t first;
  const std::uint32_t* picks;
  std::size_t count;
};

/// Both arrays have room for kMaxLanes more values, and the spare norms are infinite.
struct SparseScreen {
  const float* by_column;
  const float* norms;  ///< squared
  std::size_t count;
};

template <class T, class Index>
struct SparseScreenKernels {
  /// Writes the centre that looks nearest to each row in float32, and at most how much nearer it is than any
  /// other. A lead of zero or less vouches for nothing. `scratch` has room for a row and kMaxLanes more.
  void (*screen)(const SparseRows<T, Index>& rows, const SparseScreen& centers, float* scratch,
                 std::int32_t* labels, double* leads);
};

using FloatScreenKernels32 = SparseScreenKernels<float, std::int32_t>;
using FloatScreenKernels64 = SparseScreenKernels<float, std::int64_t>;
using DoubleScreenKernels32 = SparseScreenKernels<double, std::int32_t>;
using DoubleScreenKernels64 = SparseScreenKernels<double, std::int64_t>;

COVEY_DECLARE_KERNELS(SparseKernels<float>);
COVEY_DECLARE_KERNELS(SparseKernels<double>);
COVEY_DECLARE_KERNELS(FloatScreenKernels32);
COVEY_DECLARE_KERNELS(FloatScreenKernels64);
COVEY_DECLARE_KERNELS(DoubleScreenKernels32);
COVEY_DECLARE_KERNELS(DoubleScreenKernels64);

}  // namespace covey::simd
