// Sparse rows are cheap to hold against every centre, and in so many dimensions bounds would skip few of
// them.
#include "core/buffer.hpp"
#include "kmeans/assigner.hpp"
#include "search/sparse_centers.hpp"

namespace covey {
namespace {

class SparseAssigner final : public Assigner {
 public:
  SparseAssigner(const Points& points, const Weights& weights, const Matrix<double>& centers, Team& team)
      : points_(points),
        weights_(weights),
        team_(team),
        centers_(centers, SparseCenters::Use::labels),
        blocks_{points.rows(), rows_per_task(points.values_per_row() * (centers.rows + 16) / 4)},
        labels_(points.rows(), -1),
        found_(points.rows()) {}

  void assign(ClusterTotals* totals) override {
    centers_.refresh(points_.rows() * points_.values_per_row(), team_);
    team_.for_blocks(blocks_, [&](std::size_t begin, std::size_t end, std::size_t) {
      SparseRow stored;
      Buffer<double> scratch;
      for (std::size_t row = begin; row < end; ++row) {
        points_.read(row, stored);
        found_[row] = static_cast<std::int32_t>(centers_.nearest(stored, scratch).position);
      }
    });
    if (totals != nullptr) totals->move_all(points_, weights_, labels_.data(), found_.data(), team_);
    labels_.swap(found_);
  }

  void centers_moved(const std::vector<double>&) override {}
  std::vector<std::int32_t>& labels() override { return labels_; }

 private:
  Points points_;
  const Weights& weights_;
  Team& team_;
  SparseCenters centers_;
  Blocks blocks_;
  std::vector<std::int32_t> labels_, found_;
};

}  // namespace

std::unique_ptr<Assigner> sparse_assigner(const Points& points, const Weights& weights,
                                          const Matrix<double>& centers, Team& team) {
  return std::make_unique<SparseAssigner>(points, weights, centers, team);
}

}  // namespace covey
