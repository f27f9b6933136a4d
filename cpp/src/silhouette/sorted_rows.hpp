// A float64 copy of the coordinates in cluster order, and sums of distances to runs of it.
#pragma once

#include <array>

#include "search/space.hpp"
#include "silhouette/clusters.hpp"
#include "simd/distance_sum_kernels.hpp"
#include "simd/pair_kernels.hpp"

namespace covey::silhouette {

using simd::kPanelRows;

/// Its distances are the metric's up to a factor, which a silhouette does not notice.
class SortedRows {
 public:
  /// Whether a kernel sums this metric.
  static bool serves(const Space& space);

  SortedRows(const Space& space, const Clusters& clusters, Team& team);

  const Space& space() const { return space_; }
  const Clusters& clusters() const { return clusters_; }
  std::size_t dims() const { return space_.dims(); }
  const double* row(std::size_t position) const { return values_.data() + position * dims(); }

  /// The reduced distance between coordinates beyond which their distance here is more than `distance`.
  double reduced_beyond(double distance) const;

  /// Each of a panel's first `points` summed over a run of positions. If given, `row_sums` gets each position
  /// summed over those points, and needs room for `simd::kMaxLanes` more.
  std::array<double, kPanelRows> sums(const double* panel, std::size_t points, RowRange run, Team& team,
                                      double* row_sums = nullptr) const;

 private:
  const Space& space_;
  const Clusters& clusters_;
  simd::DistanceSumKernels::Sum sum_;
  std::size_t rows_between_polls_;
  Buffer<double> values_;
};

}  // namespace covey::silhouette
