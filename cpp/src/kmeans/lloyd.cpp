#include "kmeans/lloyd.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "core/rows.hpp"
#include "kmeans/assigned_rows.hpp"
#include "kmeans/relocation.hpp"
#include "kmeans/totals.hpp"
#include "search/center_distances.hpp"
#include "simd/elkan_kernels.hpp"

namespace covey {
namespace {

// The update step, and what it remembers between rounds.
class CenterUpdate {
 public:
  CenterUpdate(const LloydJob& job, Matrix<double>& centers, Team& team)
      : job_(job), centers_(centers), team_(team), squared_moves_(centers.rows) {}

  const std::vector<double>& squared_moves() const { return squared_moves_; }

  // Whether the latest update gave a row to an empty cluster.
  bool has_refilled() const { return has_refilled_; }

  // Returns the sum of the centres' squared moves.
  double move_centers(const ClusterTotals& totals, AssignedRows& rows) {
    bool any_empty = false;
    for (std::size_t cluster = 0; cluster < centers_.rows; ++cluster)
      any_empty = any_empty || totals.rows(cluster) == 0;
    // A relocation takes centres away from their totals' means, so the round after one recomputes them all.
    const bool all = std::exchange(relocated_, any_empty) || any_empty;
    has_refilled_ = false;
    if (!any_empty) return move_to_means(totals, all);
    const ClusterTotals filled = relocator_.with_empty_clusters_filled(totals, job_, centers_, rows);
    has_refilled_ = filled.has_changed();
    return move_to_means(filled, all);
  }

  // These two add to the latest moves.
  double correct_centers(const ClusterTotals& totals, AssignedRows& rows) {
    const std::vector<double> before = squared_moves_;
    const double shift = move_centers(totals, rows);
    for (std::size_t cluster = 0; cluster < centers_.rows; ++cluster) add_move(cluster, before[cluster]);
    return shift;
  }

  void round_to_float32() {
    std::vector<float> rounded(centers_.cols);
    for (std::size_t cluster = 0; cluster < centers_.rows; ++cluster) {
      copy_rows(centers_, cluster, cluster + 1, rounded.data());
      add_move(cluster, replace(cluster, rounded.data()));
      if (cluster % rows_per_task(centers_.cols) == 0) team_.poll();
    }
  }

 private:
  void add_move(std::size_t cluster, double square) {
    const double move = std::sqrt(squared_moves_[cluster]) + std::sqrt(square);
    squared_moves_[cluster] = move * move;
  }

  template <class T>
  double replace(std::size_t cluster, const T* values) {
    double* center = centers_.row(cluster);
    const double square = std::transform_reduce(values, values + centers_.cols, center, 0.0, std::plus<>(),
                                                [](double a, double b) { return (a - b) * (a - b); });
    std::copy_n(values, centers_.cols, center);
    return square;
  }

  double move_to_means(const ClusterTotals& totals, bool all) {
    std::size_t heaviest = 0;
    const auto size = [&](std::size_t cluster) {
      return totals.rows(cluster) > 0 ? totals.weight(cluster) : -1;
    };
    for (std::size_t cluster = 1; relocated_ && cluster < centers_.rows; ++cluster) {
      if (size(cluster) > size(heaviest)) heaviest = cluster;
    }
    team_.for_blocks({centers_.rows, rows_per_task(8 * centers_.cols)},
                     [&](std::size_t begin, std::size_t end, std::size_t) {
                       Buffer<double> mean(centers_.cols);
                       for (std::size_t cluster = begin; cluster < end; ++cluster) {
                         squared_moves_[cluster] = 0;
                         if (!all && !totals.has_changed(cluster)) continue;
                         // As in scikit-learn, a cluster that stays empty waits on the heaviest one.
                         totals.write_mean(totals.rows(cluster) > 0 ? cluster : heaviest, mean.data());
                         // Directions that cancel out have no mean, and any centre serves them equally.
                         if (job_.points.scales != nullptr && !normalise(mean.data(), mean.size())) continue;
                         squared_moves_[cluster] = replace(cluster, mean.data());
                       }
                     });
    return std::accumulate(squared_moves_.begin(), squared_moves_.end(), 0.0);
  }

  const LloydJob& job_;
  Matrix<double>& centers_;
  Team& team_;
  std::vector<double> squared_moves_;
  Relocator relocator_;
  bool relocated_ = false;
  bool has_refilled_ = false;
};

// Building the tree costs as much as several rounds, and boxes are skipped only if a cluster spans many.
bool boxes_pay(const LloydJob& job, std::size_t centers) {
  const std::size_t rows = job.points.rows();
  const std::size_t cols = job.points.cols();
  return cols <= kMostBoxColumns && job.points.scales == nullptr && job.max_iter >= 5 &&
         centers > (cols < 3 ? 2 : 6) && rows >= 2048 && rows / centers >= (cols < 3 ? 32 : 256) &&
         rows <= std::numeric_limits<std::int32_t>::max();
}

// A short row meets a whole tile of centres for the price of a few bounds. Only many centres repay rounding
// the rows afresh each round.
bool elkan_pays(const LloydJob& job, std::size_t centers) {
  const std::size_t cols = job.points.cols();
  return simd::kCoarseIsFaster && cols >= 160 && cols <= simd::kMostCoarseColumns && job.max_iter >= 3 &&
         centers >= (elkan_keeps_copy(job.points, centers) ? 3 : 17) &&
         elkan_set_size(job.points, centers) <= 4;
}

}  // namespace

std::unique_ptr<Assigner> Lloyd::assigner_for(const Matrix<double>& centers) {
  if (job_.points.data.is_sparse()) return sparse_assigner(job_.points, job_.weights, centers, team_);
  if (elkan_pays(job_, centers.rows)) return elkan_assigner(job_.points, job_.weights, centers, team_);
  if (centers.rows == 2) return pair_assigner(job_.points, job_.weights, centers, team_);
  if (boxes_pay(job_, centers.rows)) {
    return with_value_type(job_.points.data, [&](auto zero) {
      auto& tree = std::get<std::optional<FlatTree<decltype(zero)>>>(trees_);
      if (!tree) tree.emplace(job_.points.data, team_);
      return box_assigner(*tree, job_.weights, centers, team_);
    });
  }
  return bounds_assigner(job_.points, job_.weights, centers, team_);
}

std::size_t run_rounds(AssignedRows& rows, const LloydJob& job, Matrix<double>& centers, Team& team) {
  if (job.reports_rounds) team.begin_stage("k-means", job.max_iter);
  ClusterTotals totals(centers.rows, job.origin);
  CenterUpdate update(job, centers, team);
  const auto sum_afresh = [&] {
    totals.clear();
    rows.add_all(totals, {});
  };
  std::size_t rounds = 0;
  double shift = 0;
  while (true) {
    totals.forget_changes();
    rows.assign(&totals);
    const bool rows_moved = totals.has_changed();
    if (totals.has_cancelled()) sum_afresh();
    shift = update.move_centers(totals, rows);
    if (job.reports_rounds) team.advance();
    // Empty clusters that took copies of one row leave all but one empty again, though no row has moved.
    const bool has_settled = !rows_moved && !update.has_refilled();
    if (++rounds == job.max_iter || has_settled || shift <= job.least_shift) break;
    rows.centers_moved(update.squared_moves());
  }
  // Counts and pixels would raise this doubt in every round, so only relocations and the last round ask.
  if (!update.has_refilled() && totals.may_have_lost_a_column()) {
    sum_afresh();
    shift += update.correct_centers(totals, rows);
  }
  if (job.float32_centers) update.round_to_float32();
  if (job.float32_centers || totals.has_changed() || shift > 0) {
    rows.centers_moved(update.squared_moves());
    rows.assign(nullptr);
  }
  return rounds;
}

KMeansResult Lloyd::converge(Matrix<double> centers) {
  LocalRows rows(job_.points, job_.weights, centers, assigner_for(centers), team_);
  KMeansResult result;
  result.n_iter = run_rounds(rows, job_, centers, team_);
  result.labels = std::move(rows.labels());
  result.labels.resize(job_.points.rows());
  result.centers = std::move(centers);
  return result;
}

KMeansResult Lloyd::run(Matrix<double> centers) {
  KMeansResult result = converge(std::move(centers));
  result.inertia =
      CenterDistances(job_.points, result.centers, team_).inertia(result.labels.data(), job_.weights, team_);
  return result;
}

}  // namespace covey
