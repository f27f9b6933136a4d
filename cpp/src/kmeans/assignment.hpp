// The assignment step of Lloyd's algorithm, skipping what cannot have changed.
//
// Each row keeps an upper bound on the distance to its centre and a lower bound for each group of centres
// (Yinyang k-means, Ding et al. 2015; with one group it is Hamerly 2010). When the centres move, the bounds
// widen by the triangle inequality, and only rows whose bounds then overlap are searched again.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/buffer.hpp"
#include "core/team.hpp"
#include "core/weights.hpp"
#include "covey/views.hpp"
#include "kmeans/totals.hpp"
#include "search/nearest.hpp"

namespace covey {

template <class T>
class Assignment {
 public:
  /// `centers` must outlive this. Each row keeps at most `most_groups` lower bounds.
  Assignment(const MatrixView<T>& points, const Weights& weights, const Matrix<double>& centers,
             std::size_t most_groups, Team& team);

  /// Blocks are cut by the shape of the job alone, so that sums do not depend on the thread count.
  const Blocks& blocks() const { return blocks_; }
  const std::int32_t* labels() const { return labels_.data(); }
  std::vector<std::int32_t> take_labels();

  /// Call this between rounds, with the squared distance that each centre has moved.
  void centers_moved(const std::vector<double>& squared_moves);

  /// Relabels one block, and adds the rows that changed cluster to `changes`, if that is not null.
  void summarise(std::size_t block, ClusterTotals* changes, std::size_t worker);

  /// Adds every row of one block to `totals`.
  void recount(std::size_t block, ClusterTotals& totals, std::size_t worker);

 private:
  struct Scratch {
    NearestScratch search;
    Buffer<std::uint32_t> doubtful, movers;
    Buffer<std::int32_t> found, from, to;
  };

  Scratch& scratch_for(std::size_t worker);

  MatrixView<T> points_;
  const Weights& weights_;
  Team& team_;
  NearestCenters search_;
  Blocks blocks_;
  std::vector<std::int32_t> labels_;  // padded to a whole number of blocks, as the bounds are
  Buffer<float> bounds_;              // for each block: the upper bounds, then each group's lower bounds
  bool has_bounds_ = false;
  std::vector<float> center_drifts_;
  std::vector<simd::GroupDrift> group_drifts_;
  PerWorker<Scratch> scratches_;
};

}  // namespace covey
