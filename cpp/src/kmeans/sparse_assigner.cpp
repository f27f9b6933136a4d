// Sparse rows are cheap to hold against every centre, so each keeps only its lead (see kmeans/leads.hpp).
#include "core/buffer.hpp"
#include "kmeans/assigner.hpp"
#include "kmeans/leads.hpp"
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
        blocks_{points.rows(),
                round_up(rows_per_task(points.values_per_row() * (centers.rows + 32) / 16), simd::kMaxLanes)},
        labels_(points.rows(), -1),
        leads_(points.rows()),
        scratches_(team.size()) {}

  void assign(ClusterTotals* totals) override {
    centers_.refresh(points_.rows() * points_.values_per_row(), team_);
    previous_ = labels_;
    team_.for_blocks(blocks_, [&](std::size_t begin, std::size_t end, std::size_t worker) {
      Scratch& scratch = scratches_[worker];
      const Span<std::uint32_t> due = leads_.list_due(begin, end, scratch.due);
      scratch.found.resize(due.size());
      scratch.leads.resize(due.size());
      centers_.label(points_, begin, due, scratch.found.data(), scratch.leads.data(), scratch.search);
      for (std::size_t i = 0; i < due.size(); ++i) {
        labels_[begin + due[i]] = scratch.found[i];
        leads_.set(begin + due[i], scratch.leads[i]);
      }
    });
    if (totals != nullptr) totals->move_all(points_, weights_, previous_.data(), labels_.data(), team_);
  }

  void centers_moved(const std::vector<double>& squared_moves) override {
    leads_.centers_moved(squared_moves);
  }
  std::vector<std::int32_t>& labels() override { return labels_; }

 private:
  struct Scratch {
    SparseCenters::Scratch search;
    Buffer<std::uint32_t> due;
    Buffer<std::int32_t> found;
    Buffer<double> leads;
  };

  Points points_;
  const Weights& weights_;
  Team& team_;
  SparseCenters centers_;
  Blocks blocks_;
  std::vector<std::int32_t> labels_, previous_;
  Leads leads_;
  PerWorker<Scratch> scratches_;
};

}  // namespace

std::unique_ptr<Assigner> sparse_assigner(const Points& points, const Weights& weights,
                                          const Matrix<double>& centers, Team& team) {
  return std::make_unique<SparseAssigner>(points, weights, centers, team);
}

}  // namespace covey
