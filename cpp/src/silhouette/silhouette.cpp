#include "covey/silhouette.hpp"

#include <numeric>

#include "core/checks.hpp"
#include "core/polling.hpp"
#include "core/rows.hpp"
#include "search/expanded_distances.hpp"
#include "search/row_copy.hpp"
#include "search/stretch.hpp"
#include "silhouette/centroids.hpp"
#include "silhouette/sorted_rows.hpp"
#include "silhouette/strategies.hpp"

namespace covey {
namespace silhouette {
namespace {

// Whether a sum for every row and cluster takes at most 32 MB, 256 bytes a row, or the size of dense rows.
bool table_fits(const Space& space, const Clusters& clusters) {
  const std::size_t dims = space.has_coordinates() ? space.dims() : 0;
  return clusters.count() <= std::max<std::size_t>({(std::size_t{1} << 22) / space.rows(), 32, dims});
}

// Costs are in pairs a row, at the speed of the summing kernel.
Strategy choose(const SortedRows& sorted, const Centroids& centroids, Team& team) {
  const auto rows = static_cast<double>(sorted.clusters().rows());
  const auto count = static_cast<double>(sorted.clusters().count());
  const double padding =
      (1 + 8 * count / rows) * (1 + 8 * count / rows);  // Each cluster ends in a partial tile.
  const double tile_cost = 1.2 + 48 / (static_cast<double>(sorted.dims()) + 8);
  const bool is_symmetric = table_fits(sorted.space(), sorted.clusters());
  const bool expands = is_symmetric && sorted.space().norm() == Norm::l2 && sorted.clusters().rows() >= 256 &&
                       sorted.dims() >= 48 && ExpandedDistances<double>::can_take(sorted.dims()) &&
                       fits_in_memory(32 * rows * static_cast<double>(sorted.dims()));
  const double pair_cost = expands ? tile_cost - 0.6 : std::min(padding, tile_cost);
  const double all_pairs = rows * (is_symmetric ? pair_cost / 2 : tile_cost);
  // Every row needs two whole clusters, so up to four of them leave nothing to save.
  if (count > 4 && 1.15 * near_pairs_per_row(sorted, centroids, team) < all_pairs)
    return Strategy::near_clusters;
  if (!is_symmetric) return Strategy::whole_rows;
  if (expands) return Strategy::expanded_squares;
  return padding < tile_cost ? Strategy::each_pair : Strategy::each_tile;
}

Standings from_pairs(const Space& space, const Clusters& clusters, std::optional<Strategy> strategy,
                     Team& team) {
  if (SortedRows::serves(space)) {
    const SortedRows sorted(space, clusters, team);
    const Centroids centroids(space, clusters, team);
    if (!strategy) strategy = choose(sorted, centroids, team);
    if (strategy == Strategy::near_clusters) return from_near_clusters(sorted, centroids, team);
    if (strategy == Strategy::each_pair) return from_each_pair(sorted, team);
    if (strategy == Strategy::expanded_squares) return from_expanded_squares(sorted, team);
  }
  const bool is_symmetric = strategy ? strategy == Strategy::each_tile : table_fits(space, clusters);
  return (is_symmetric ? from_each_tile : from_whole_rows)(space, clusters, team);
}

Standings find_standings(const Space& space, const Clusters& clusters, std::optional<Strategy> strategy,
                         Team& team) {
  if (space.kind() == MetricKind::precomputed) return from_matrix(space.points(), clusters, team);
  if (!strategy && (space.kind() == MetricKind::sqeuclidean || space.kind() == MetricKind::cosine))
    return from_moments(space, clusters, team);
  if (!space.is_built_in() || space.dims() < 32) return from_pairs(space, clusters, strategy, team);
  // Rows are read many times and out of order, which is slow for long ones that are not contiguous.
  RowCopy copy;
  return from_pairs(Space(copy.if_room(space.points(), team), space.metric(), team), clusters, strategy,
                    team);
}

}  // namespace

std::vector<double> samples(const DataView& points, Span<std::int32_t> labels, const Metric& metric,
                            const Execution& execution, std::optional<Strategy> forced) {
  Team team(execution_for(metric, execution));
  const Space space(points, metric, team);
  space.require_square();
  space.require_finite_distances(points.cols());
  require(labels.size() == points.rows(),
          "Found input variables with inconsistent numbers of samples: X has ", points.rows(),
          " rows, but there are ", labels.size(), " labels.");
  const Clusters clusters(labels);
  require(clusters.count() > 1 && clusters.count() < points.rows(), "Number of labels is ", clusters.count(),
          ". Valid values are 2 to n_samples - 1 (inclusive)");
  const Standings standings = find_standings(Unstretched(space, team).space(), clusters, forced, team);
  std::vector<double> values = result_vector<double>(points.rows(), team);
  for_each_polling(values.size(), team, [&](std::size_t row) {
    const double others = clusters.size(clusters.of_row(row)) - 1;
    if (others == 0) return;
    const double own = standings[row].own_sum / others;
    const double nearest = standings[row].nearest_mean;
    if (own < nearest) values[row] = 1 - own / nearest;
    if (own > nearest) values[row] = nearest / own - 1;
  });
  return values;
}

}  // namespace silhouette

std::vector<double> silhouette_samples(const DataView& points, Span<std::int32_t> labels,
                                       const Metric& metric, const Execution& execution) {
  return silhouette::samples(points, labels, metric, execution, std::nullopt);
}

double silhouette_score(const DataView& points, Span<std::int32_t> labels, const Metric& metric,
                        const Execution& execution) {
  const std::vector<double> values = silhouette_samples(points, labels, metric, execution);
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

}  // namespace covey
