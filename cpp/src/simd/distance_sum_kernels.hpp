// Sums of distances between rows and a panel, which never store the distances themselves.
#pragma once

#include <cstddef>

#include "simd/dispatch.hpp"
#include "simd/norm.hpp"

namespace covey::simd {

struct DistanceSumKernels {
  /// Takes `count` rows in C order and the first `points` of a panel (simd/pair_kernels.hpp). Adds each
  /// point's sum to `point_sums`, which spans the panel. Writes each row's to `row_sums` unless that is null;
  /// it needs room for a multiple of `kMaxLanes`.
  using Sum = void (*)(const double* rows, std::size_t count, std::size_t cols, const double* panel,
                       std::size_t points, double* point_sums, double* row_sums);

  Sum by_norm[3];  ///< indexed by Norm; Euclidean distances are not squared
  Sum half_arcs;   ///< half the angles between unit vectors
};

COVEY_DECLARE_KERNELS(DistanceSumKernels);

}  // namespace covey::simd
