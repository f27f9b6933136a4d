// Two centres, as in bisecting k-means: each row keeps its lead (see kmeans/leads.hpp).
#include <algorithm>

#include <utility>

#include "core/buffer.hpp"
#include "core/polling.hpp"
#include "kmeans/assigner.hpp"
#include "kmeans/leads.hpp"
#include "search/center_distances.hpp"
#include "search/row_copy.hpp"

namespace covey {
namespace {

template <class T>
class PairAssigner final : public Assigner {
 public:
  PairAssigner(const Points& points, const Weights& weights, const Matrix<double>& centers, Team& team)
      : weights_(weights),
        team_(team),
        points_{copy_.of(points.data, team), points.scales},
        distances_(points_, centers, team),
        blocks_{points.rows(),
                round_up(std::clamp<std::size_t>(
                             points.rows() / 8, std::min<std::size_t>(rows_per_task(4 * points.cols()), 2048),
                             8192),
                         simd::kMaxLanes)},
        labels_(result_vector<std::int32_t>(points.rows(), team)),
        leads_(points.rows()),
        scratches_(team.size()) {}

  void assign(ClusterTotals* totals) override {
    summaries_.gather(blocks_.number(), totals, team_,
                      [&](std::size_t block, ClusterTotals* changes, std::size_t worker) {
                        summarise(block, changes, scratches_[worker]);
                      });
    has_labels_ = true;
  }

  void centers_moved(const std::vector<double>& squared_moves) override {
    leads_.centers_moved(squared_moves);
  }

  std::vector<std::int32_t>& labels() override { return labels_; }

 private:
  struct Scratch {
    CenterDistances::Scratch distances;
    Buffer<std::uint32_t> doubtful;
    Moves moves;
  };

  void summarise(std::size_t block, ClusterTotals* changes, Scratch& scratch) {
    const std::size_t begin = blocks_.begin(block);
    const simd::PickedRows<T> rows = points_.in_place<T>(begin, blocks_.end(block));
    std::int32_t* labels = labels_.data() + begin;
    const std::size_t doubtful = leads_.list_due(begin, blocks_.end(block), scratch.doubtful).size();
    if (!has_labels_) std::fill_n(labels, rows.count, -1);
    const std::size_t batch = distances_.pair_batch();
    for (std::size_t first = 0; first < doubtful; first += batch) {
      const std::uint32_t* picks = scratch.doubtful.data() + first;
      const std::size_t count = std::min(batch, doubtful - first);
      std::int32_t sides[CenterDistances::kLargestPairBatch];
      double leads[CenterDistances::kLargestPairBatch];
      distances_.nearer_of_pair(begin, picks, count, nullptr, sides, leads, scratch.distances);
      Moves::Writer moves = scratch.moves.start(count, weights_.from(begin));
      for (std::size_t i = 0; i < count; ++i) {
        leads_.set(begin + picks[i], leads[i]);
        moves.add(picks[i], std::exchange(labels[picks[i]], sides[i]), sides[i]);
      }
      if (changes != nullptr) changes->move_rows(rows, moves);
    }
  }

  const Weights& weights_;
  Team& team_;
  RowCopy copy_;
  Points points_;
  CenterDistances distances_;
  Blocks blocks_;
  std::vector<std::int32_t> labels_;
  Leads leads_;
  bool has_labels_ = false;
  PerWorker<Scratch> scratches_;
  BlockSummaries summaries_;
};

}  // namespace

std::unique_ptr<Assigner> pair_assigner(const Points& points, const Weights& weights,
                                        const Matrix<double>& centers, Team& team) {
  if (points.data.is_float32()) return std::make_unique<PairAssigner<float>>(points, weights, centers, team);
  return std::make_unique<PairAssigner<double>>(points, weights, centers, team);
}

}  // namespace covey
