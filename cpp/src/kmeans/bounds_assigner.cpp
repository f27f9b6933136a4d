// Each row keeps an upper bound on the distance to its centre and a lower bound for each group of centres
// (Yinyang k-means, Ding et al. 2015; with one group it is Hamerly 2010). When the centres move, the bounds
// widen by the triangle inequality, and only rows whose bounds then overlap are searched again.
#include <algorithm>
#include <numeric>
#include <utility>

#include "core/buffer.hpp"
#include "core/polling.hpp"
#include "kmeans/assigner.hpp"
#include "kmeans/groups.hpp"
#include "search/nearest.hpp"
#include "search/row_copy.hpp"

namespace covey {
namespace {

NearestCenters grouped_search(const Matrix<double>& centers, bool float32_rows, std::size_t most_groups,
                              Team& team) {
  const std::size_t group_size = choose_group_size(centers, most_groups, team);
  return {centers, float32_rows, group_size, group_centers(centers, group_size, team)};
}

template <class T>
class BoundsAssigner final : public Assigner {
 public:
  BoundsAssigner(const Points& points, const Weights& weights, const Matrix<double>& centers, Team& team)
      : weights_(weights),
        team_(team),
        rows_(Points{copy_.of(points.data, team), points.scales}.in_place<T>(0, points.rows())),
        // Bounds may take 72 bytes a row, and the input's size too unless a copy of the input has taken that.
        search_(grouped_search(centers, std::is_same_v<T, float>,
                               18 + (copy_.is_made() ? 0 : rows_.cols * sizeof(T) / 4), team)),
        blocks_(assignment_blocks(rows_.count, centers.rows, centers.cols)),
        labels_(result_vector<std::int32_t>(blocks_.number() * blocks_.size, team)),
        bounds_(labels_.size() * (1 + search_.groups())),
        center_drifts_(centers.rows),
        group_drifts_(search_.groups()),
        scratches_(team.size()) {
    search_.refresh(team);
  }

  void assign(ClusterTotals* totals) override {
    summaries_.gather(blocks_.number(), totals, team_,
                      [&](std::size_t block, ClusterTotals* changes, std::size_t worker) {
                        summarise(block, changes, worker);
                      });
    has_bounds_ = true;
  }

  void centers_moved(const std::vector<double>& squared_moves) override {
    std::fill(group_drifts_.begin(), group_drifts_.end(), simd::GroupDrift{0, 0, -1});
    for (std::size_t center = 0; center < squared_moves.size(); ++center) {
      const float drift = center_drifts_[center] = search_.frame().upper_bound(squared_moves[center]);
      simd::GroupDrift& group = group_drifts_[search_.group_of(center)];
      if (drift > group.largest) {
        group = {drift, group.largest, static_cast<std::int32_t>(center)};
      } else {
        group.second = std::max(group.second, drift);
      }
    }
    search_.refresh(team_);
  }

  std::vector<std::int32_t>& labels() override { return labels_; }

 private:
  struct Scratch {
    NearestScratch search;
    Buffer<std::uint32_t> doubtful;
    Buffer<std::int32_t> found;
    Moves moves;
  };

  // Lists the rows of a block that have to be searched.
  std::size_t list_doubtful(std::size_t rows, std::int32_t* labels, const RowBounds& bounds,
                            std::uint32_t* doubtful) const {
    if (has_bounds_) {
      return simd::kernels<simd::KMeansKernels>().widen_bounds(
          rows, labels, center_drifts_.data(), group_drifts_.data(), search_.groups(), bounds.upper,
          bounds.lower, bounds.lower_stride, doubtful);
    }
    std::iota(doubtful, doubtful + rows, 0);
    std::fill_n(labels, rows, -1);
    for (std::size_t array = 0; array <= search_.groups(); ++array) {  // Vectors will read the padding.
      std::fill_n(bounds.upper + array * blocks_.size + rows, blocks_.size - rows, 0.0F);
    }
    return rows;
  }

  void summarise(std::size_t block, ClusterTotals* changes, std::size_t worker) {
    const std::size_t begin = blocks_.begin(block);
    const simd::PickedRows<T> rows = simd::part_of(rows_, begin, blocks_.end(block) - begin);
    std::int32_t* labels = labels_.data() + begin;
    float* upper = bounds_.data() + begin * (1 + search_.groups());
    const RowBounds bounds{upper, upper + blocks_.size, blocks_.size};
    Scratch& scratch = scratches_[worker];
    scratch.doubtful.resize(blocks_.size + 8);
    scratch.found.resize(blocks_.size);

    const std::size_t doubtful = list_doubtful(rows.count, labels, bounds, scratch.doubtful.data());
    // Batches of equal size, so that none is a remnant that leaves the tiles empty.
    const std::size_t batch =
        round_up(ceil_div(doubtful, doubtful / search_.batch_rows() + 1), simd::kMaxLanes);
    for (std::size_t first = 0; first < doubtful; first += batch) {
      const std::uint32_t* picks = scratch.doubtful.data() + first;
      const std::size_t count = std::min(batch, doubtful - first);
      search_.search(simd::pick_from(rows, picks, count), has_bounds_ ? labels : nullptr, bounds,
                     scratch.found.data(), scratch.search, team_);
      Moves::Writer moves = scratch.moves.start(count, weights_.from(begin));
      for (std::size_t i = 0; i < count; ++i) {
        const std::int32_t to = scratch.found[i];
        moves.add(picks[i], std::exchange(labels[picks[i]], to), to);
      }
      if (changes != nullptr) changes->move_rows(rows, moves);
    }
  }

  const Weights& weights_;
  Team& team_;
  RowCopy copy_;  // Rounds pick scattered rows, which is slow unless each row is contiguous.
  simd::PickedRows<T> rows_;
  NearestCenters search_;
  Blocks blocks_;
  std::vector<std::int32_t> labels_;  // padded to a whole number of blocks, as the bounds are
  Buffer<float> bounds_;              // for each block: the upper bounds, then each group's lower bounds
  bool has_bounds_ = false;
  std::vector<float> center_drifts_;
  std::vector<simd::GroupDrift> group_drifts_;
  PerWorker<Scratch> scratches_;
  BlockSummaries summaries_;
};

}  // namespace

// Large blocks fill the tiles when few rows are in doubt; a small job is still shared if it is worth a
// thread.
Blocks assignment_blocks(std::size_t rows, std::size_t centers, std::size_t cols) {
  const std::size_t worth_a_task =
      std::max<std::size_t>(64, (std::size_t{1} << 20) / (centers * (cols + 4) + 400));
  const std::size_t size = std::min({std::max(rows / 16, worth_a_task), rows, std::size_t{4096}});
  // An odd number of cache lines keeps the groups' bounds out of each other's cache sets.
  return {rows, (ceil_div(size, simd::kMaxLanes) | 1) * simd::kMaxLanes};
}

std::unique_ptr<Assigner> bounds_assigner(const Points& points, const Weights& weights,
                                          const Matrix<double>& centers, Team& team) {
  if (points.data.is_float32())
    return std::make_unique<BoundsAssigner<float>>(points, weights, centers, team);
  return std::make_unique<BoundsAssigner<double>>(points, weights, centers, team);
}

}  // namespace covey
