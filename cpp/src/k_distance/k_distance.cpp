#include "covey/k_distance.hpp"

#include "core/checks.hpp"
#include "covey/kd_tree.hpp"
#include "k_distance/strategies.hpp"

namespace covey {

std::vector<double> k_distance::by_tree(const Space& space, std::size_t k, Team& team) {
  const KdTree tree(space.points(), space.metric(), team.nested(team.size()));
  std::vector<double> distances = result_vector<double>(space.rows());
  const std::size_t batch = ceil_div(std::size_t{1} << 22, k);  // Its lists of neighbours take 50 MB.
  for (std::size_t first = 0; first < space.rows(); first += batch) {
    const DataView queries = space.points().visit(
        [&](const auto& view) { return DataView(view.slice(first, std::min(view.rows, first + batch))); });
    const NearestRows nearest = tree.nearest(queries, k, team.nested(team.size()));
    for (std::size_t i = 0; i < queries.rows(); ++i) distances[first + i] = nearest.distances(i, k - 1);
  }
  return distances;
}

std::vector<double> k_distances(const DataView& points, std::size_t k, const Metric& metric,
                                const Execution& execution) {
  Team team(execution_for(metric, execution));
  const Space space(points, metric, team);
  space.require_square();
  const std::size_t rows = space.rows();
  require(k >= 1 && k <= rows, "k must be from 1 to the ", rows, " rows of X. Got ", k, " instead.");
  if (k == 1) return result_vector<double>(rows);
  if (space.kind() == MetricKind::precomputed) return k_distance::by_matrix(points, k, team);
  // A tree prunes little until it has a few rows for each of the 2^d corners.
  if (space.has_coordinates() && space.dims() < 30 && rows >> space.dims() >= 8)
    return k_distance::by_tree(space, k, team);
  return k_distance::by_tiles(space, k, k <= std::max<std::size_t>(32, (std::size_t{1} << 23) / rows), team);
}

}  // namespace covey
