#include "covey/kmeans.hpp"

#include <utility>

#include "core/checks.hpp"
#include "core/lifted_weights.hpp"
#include "core/random.hpp"
#include "core/rows.hpp"
#include "kmeans/input.hpp"
#include "kmeans/lloyd.hpp"
#include "kmeans/refine.hpp"
#include "kmeans/seeding.hpp"
#include "kmeans/starts.hpp"
#include "search/row_copy.hpp"

namespace covey {
namespace {

constexpr std::size_t kMostTrials = 10000;

// Seeding's copy of dense rows, in float32 or less, is the most that a fit cannot do without.
double bytes_per_row(const DataView& points, bool seeds) {
  return 56 + (seeds && !points.is_sparse() ? 4 * static_cast<double>(points.cols()) : 0);
}

Matrix<double> next_start(const FitInput& input, const KMeansOptions& options, Random& random, Team& team) {
  if (auto given = given_start(options, input.points)) return std::move(*given);
  return drawn_start(options.init, input.points, input.weights, options.n_clusters, true, random, team);
}

// Whether two runs differ only in the clusters' numbers, so that only rounding separates their inertias.
bool is_renumbering(const KMeansResult& a, const KMeansResult& b) {
  std::vector<std::int32_t> renamed(a.centers.rows, -1);
  for (std::size_t row = 0; row < a.labels.size(); ++row) {
    std::int32_t& name = renamed[a.labels[row]];
    if (name < 0) name = b.labels[row];
    if (name != b.labels[row]) return false;
  }
  return true;
}

std::size_t count_occupied(const KMeansResult& result) {
  std::vector<char> seen(result.centers.rows);
  std::size_t count = 0;
  for (std::size_t row = 0; row < result.labels.size() && count < seen.size(); ++row) {
    count += std::exchange(seen[result.labels[row]], 1) == 0 ? 1 : 0;
  }
  return count;
}

}  // namespace

KMeansResult kmeans(const DataView& points, const KMeansOptions& options, const Execution& execution) {
  const bool is_given = options.initial_centers.rows() > 0 || options.make_initial_centers;
  check_job(points, options.n_clusters,
            bytes_per_row(points, !is_given && options.init == KMeansInit::plus_plus));
  check_stopping_rule(options.max_iter, options.tol);
  Team team(execution);
  const LiftedWeights lifted(options.sample_weight, team);
  // Every pass over rows that are not contiguous has to gather them.
  RowCopy copy;
  const DataView rows =
      points.rows() * points.cols() <= kMostValuesInSmallCopy ? copy.of(points, team) : points;
  const FitInput input(rows, checked_weights(lifted.values(), points.rows(), options.n_clusters),
                       options.metric, options.tol > 0, team);

  Random random(options.random_state);
  Lloyd lloyd({input.points, input.weights, input.columns.origin, options.max_iter,
               options.tol * input.columns.mean_variance, points.is_float32()},
              team);
  KMeansResult best;
  for (std::size_t run = 0; run < count_runs(options); ++run) {
    KMeansResult result = lloyd.run(next_start(input, options, random, team));
    if (run == 0 || (result.inertia < best.inertia && !is_renumbering(result, best)))
      best = std::move(result);
  }
  if (options.refine) {
    const std::size_t n_iter = best.n_iter;
    best = refine(std::move(best), lloyd, team);
    best.n_iter = n_iter;
  }
  best.inertia = lifted.lowered(input.inertia_from(best.inertia));
  best.n_occupied = count_occupied(best);
  return best;
}

std::vector<std::size_t> kmeans_plusplus(const DataView& points, const KMeansPlusPlusOptions& options,
                                         const Execution& execution) {
  require(options.n_local_trials <= kMostTrials, "The 'n_local_trials' parameter must be at most ",
          kMostTrials, ".");
  check_job(points, options.n_clusters,
            bytes_per_row(points, true) + static_cast<double>(options.n_local_trials) / 2);
  Team team(execution);
  const LiftedWeights lifted(options.sample_weight, team);
  const Weights weights = checked_weights(lifted.values(), points.rows(), options.n_clusters);
  check_values(points, team);
  Random random(options.random_state);
  return plus_plus_seeds({points}, weights, options.n_clusters, options.n_local_trials, true, random, team);
}

}  // namespace covey
