#include "covey/kmeans.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/checks.hpp"
#include "core/machine.hpp"
#include "core/random.hpp"
#include "core/rows.hpp"
#include "kmeans/columns.hpp"
#include "kmeans/lloyd.hpp"
#include "kmeans/seeding.hpp"

namespace covey {
namespace {

constexpr std::size_t kMostTrials = 10000;

void check_cluster_count(std::size_t n_clusters, const DataView& points) {
  require(n_clusters >= 1 && n_clusters <= std::numeric_limits<std::int32_t>::max(),
          "The 'n_clusters' parameter must be from 1 to 2147483647. Got ", n_clusters, " instead.");
  require(points.rows() >= n_clusters, "n_samples=", points.rows(), " should be >= n_clusters=", n_clusters,
          ".");
}

void check_enough_weighted_rows(std::size_t n_clusters, const Weights& weights) {
  require(weights.positive_rows() >= n_clusters, "Only ", weights.positive_rows(),
          " rows have a positive sample_weight, fewer than n_clusters=", n_clusters, ".");
}

// Seeding's float32 copy is the most that a fit cannot do without.
void check_memory(const DataView& points, bool seeds, std::size_t trials) {
  const double row_bytes =
      56 + static_cast<double>(trials) / 2 + (seeds ? 4 * static_cast<double>(points.cols()) : 0);
  require_memory(static_cast<double>(points.rows()) * row_bytes, "k-means",
                 "Fit a sample of the rows and predict the rest, or use init='random'.");
}

Matrix<double> checked_start(const DataView& start, const DataView& points, std::size_t n_clusters) {
  require(start.rows() == n_clusters, "The shape of the initial centers (", start.rows(), ", ", start.cols(),
          ") does not match the number of clusters ", n_clusters, ".");
  require(start.cols() == points.cols(), "The shape of the initial centers (", start.rows(), ", ",
          start.cols(), ") does not match the number of features of the data ", points.cols(), ".");
  return checked_copy(start, "init");
}

Matrix<double> next_start(const DataView& points, const KMeansOptions& options, const Weights& weights,
                          Random& random, Team& team) {
  const std::size_t count = options.n_clusters;
  if (options.initial_centers.rows() > 0) return checked_start(options.initial_centers, points, count);
  if (options.make_initial_centers) return checked_start(options.make_initial_centers(), points, count);
  if (options.init == KMeansInit::random) {
    check_enough_weighted_rows(count, weights);
    return take_rows(points, random.distinct_rows(points.rows(), count, weights));
  }
  return take_rows(points, plus_plus_seeds(points, weights, count, 0, random, team));
}

std::size_t count_runs(const KMeansOptions& options) {
  if (options.initial_centers.rows() > 0) return 1;
  if (options.n_init > 0) return options.n_init;
  return options.make_initial_centers || options.init == KMeansInit::random ? 10 : 1;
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
  check_shape(points);
  check_cluster_count(options.n_clusters, points);
  require(options.max_iter >= 1, "The 'max_iter' parameter must be at least 1.");
  require(options.tol >= 0 && std::isfinite(options.tol),
          "The 'tol' parameter must be finite and at least 0. Got ", options.tol, " instead.");
  require(!points.is_sparse(), "k-means needs dense input.");
  const bool is_given = options.initial_centers.rows() > 0 || options.make_initial_centers;
  check_memory(points, !is_given && options.init == KMeansInit::plus_plus, 0);
  const Weights weights(options.sample_weight, points.rows());

  Team team(execution);
  Random random(options.random_state);
  const ColumnSummary columns = summarise_columns(points, weights, team);
  const LloydJob job{points, weights, columns, options.max_iter, options.tol};
  KMeansResult best;
  for (std::size_t run = 0; run < count_runs(options); ++run) {
    KMeansResult result = lloyd(job, next_start(points, options, weights, random, team), team);
    if (run == 0 || (result.inertia < best.inertia && !is_renumbering(result, best)))
      best = std::move(result);
  }
  best.n_occupied = count_occupied(best);
  return best;
}

std::vector<std::size_t> kmeans_plusplus(const DataView& points, const KMeansPlusPlusOptions& options,
                                         const Execution& execution) {
  check_shape(points);
  check_cluster_count(options.n_clusters, points);
  require(options.n_local_trials <= kMostTrials, "The 'n_local_trials' parameter must be at most ",
          kMostTrials, ".");
  check_memory(points, true, options.n_local_trials);
  const Weights weights(options.sample_weight, points.rows());
  Team team(execution);
  check_values(points, team);
  Random random(options.random_state);
  return plus_plus_seeds(points, weights, options.n_clusters, options.n_local_trials, random, team);
}

}  // namespace covey
