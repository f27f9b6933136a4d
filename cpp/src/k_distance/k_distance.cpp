#include "covey/k_distance.hpp"

#include "core/checks.hpp"
#include "core/polling.hpp"
#include "k_distance/strategies.hpp"
#include "search/stretch.hpp"

namespace covey {
namespace {

// The share of all the pairs that a tree may measure, and still be the quicker way.
double tree_allowance(const Space& space) {
  if (!space.fits_a_tree()) return 0;
  if (space.dims() <= 6) return 1;
  if (space.rows() < 32 * space.dims()) return 0;
  if (!space.has_norm() || space.norm() != Norm::l2) return 0.4;
  return space.dims() <= 128 ? 0.1 + 2.0 / static_cast<double>(space.dims()) : 0;
}

}  // namespace

std::vector<double> k_distances(const DataView& points, std::size_t k, const Metric& metric,
                                const Execution& execution) {
  Team team(execution_for(metric, execution));
  const Space given(points, metric, team);
  given.require_square();
  given.require_finite_distances(points.cols());
  const std::size_t rows = given.rows();
  require(k >= 1 && k <= rows, "k must be from 1 to the ", rows, " rows of X. Got ", k, " instead.");
  if (k == 1) return result_vector<double>(rows, team);
  if (given.kind() == MetricKind::precomputed) return k_distance::by_matrix(points, k, team);
  const Unstretched unstretched(given, team);
  const Space& space = unstretched.space();
  if (const double allowance = tree_allowance(space); allowance > 0) {
    if (auto distances = k_distance::by_tree(space, k, allowance, team)) return std::move(*distances);
  }
  // Lists for every row at once take about 28 bytes for each of k.
  const std::size_t dims = points.is_sparse() ? 0 : space.dims();
  return k_distance::by_tiles(
      space, k, k <= std::max({std::size_t{32}, dims / 4, (std::size_t{1} << 22) / rows}), team);
}

}  // namespace covey
