// Each cluster's weighted sum of rows. A round touches them only for the rows that changed cluster.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/buffer.hpp"
#include "simd/kmeans_kernels.hpp"

namespace covey {

/// Serves both as one block's summary of changes and as the running totals that summaries merge into.
class ClusterTotals {
 public:
  /// Sums are taken about `origin`, which must outlive this.
  ClusterTotals(std::size_t clusters, const std::vector<double>& origin);

  /// Moves picked row i from cluster `from[i]` (none, if negative) to cluster `to[i]`. Rows must have
  /// positive weights. `weights` may be null, and is indexed like the matrix.
  template <class T>
  void move_rows(const simd::PickedRows<T>& rows, const std::int32_t* from, const std::int32_t* to,
                 const double* weights) {
    for (std::size_t i = 0; i < rows.count && touched_.size() < is_touched_.size(); ++i) {
      if (from[i] >= 0) touch(from[i]);
      touch(to[i]);
    }
    simd::kernels<simd::SumKernels<T>>().move_rows(rows, from, to, weights, origin_->data(), totals_.data());
  }

  /// Adds `changes` to this, and empties it.
  void absorb(ClusterTotals& changes);
  void clear();

  /// Whether so much has been subtracted from a cluster that what is left has lost precision.
  bool has_cancelled() const;

  /// The clusters that rows have joined or left.
  const std::vector<std::uint32_t>& touched() const { return touched_; }
  double rows(std::size_t cluster) const { return tally(cluster, simd::kRows); }
  double weight(std::size_t cluster) const { return tally(cluster, simd::kWeight); }
  /// The cluster must have a row.
  void write_mean(std::size_t cluster, double* mean) const;

 private:
  std::size_t cols() const { return origin_->size(); }
  std::size_t width() const { return cols() + simd::kTallies; }
  double tally(std::size_t cluster, simd::Tally which) const {
    return is_touched_[cluster] != 0 ? totals_[cluster * width() + cols() + which] : 0;
  }
  void touch(std::size_t cluster) {
    if (is_touched_[cluster] == 0) start(cluster);
  }
  void start(std::size_t cluster);

  const std::vector<double>* origin_;
  Buffer<double> totals_;  // set only for touched clusters, so that an idle one costs nothing
  std::vector<char> is_touched_;
  std::vector<std::uint32_t> touched_;
};

}  // namespace covey
