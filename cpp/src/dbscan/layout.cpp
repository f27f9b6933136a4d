#include "dbscan/layout.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "search/sample.hpp"

namespace covey::density {
namespace {

// Float32 serves while rounding moves a point by less than this share of eps, so that doubts are rare.
constexpr double kTolerableError = 3e-4;

// A float64 copy of wide float32 rows would take most of the memory that a fit may use.
bool has_room_for_float64(const DataView& points) { return !points.is_float32() || points.cols() <= 16; }

// A query within eps of the tree's points is itself at most eps further out than they are.
Shell for_float32(const Shell& exact, std::size_t cols, double point_error) {
  return exact.widened(summing_error<float>(cols), 2.01 * point_error + 0x1p-23 * exact.outer);
}

std::optional<Layout<float>> projected_layout(const DataView& points, const Shell& exact,
                                              const Strategy& strategy, Team& team) {
  if (exact.norm != Norm::l2) return std::nullopt;
  Projection projection(points, exact.outer, strategy.axes, team);
  const std::size_t axes = projection.axes();
  if (axes == 0) return std::nullopt;
  Buffer<float> projected(points.rows() * axes);
  const double error = projection.error(projection.apply(points, projected.data(), team) + exact.outer);
  if (error > 30 * kTolerableError * exact.outer)
    return std::nullopt;  // Every near pair is rechecked anyway.
  Shell shell = for_float32(exact, axes, error);
  shell.inner = -1;
  return Layout<float>{{MatrixView<float>{projected.data(), points.rows(), axes}, team},
                       shell,
                       shell,
                       std::vector<double>(axes),
                       std::move(projection)};
}

// Two piles of equal rows that are eps apart, as on a lattice, would put every pair between them in doubt.
bool has_piles(const FlatTree<float>& tree) {
  double piled = 0;
  for_each_node_upward(tree.root(), [&](TreeNode node) {
    if (node.is_leaf() && std::equal(tree.lower(node), tree.upper(node), tree.upper(node)))
      piled += tree.end(node) - tree.begin(node);
  });
  return piled * piled > 64 * static_cast<double>(tree.rows());
}

// Float32 rows go into the tree unchanged, so they serve at any extent. Others are rounded about their
// middle.
std::optional<Layout<float>> rounded_layout(Located& located, const Shell& exact, bool is_forced,
                                            Team& team) {
  const DataView points = located.coordinates();
  const bool is_unchanged = points.is_float32();
  std::vector<double> origin = is_unchanged ? std::vector<double>(points.cols()) : middle_of(points);
  const double tolerable = is_forced ? 1e20 : kTolerableError * exact.outer;
  if (!is_unchanged && 0x1p-24 * sampled_radius(points, origin) > tolerable) return std::nullopt;
  Buffer<float> copy = is_forced && points.cols() > 16 ? located.take_floats() : Buffer<float>();
  FlatTree<float> tree = copy.empty() ? FlatTree<float>(points, team, origin.data())
                                      : FlatTree<float>(std::move(copy), points.cols(), team);
  const double error =
      0x1p-24 *
      reduced_length(exact.norm == Norm::l2 ? Norm::lp : exact.norm, 2, tree.cols(), [&](std::size_t j) {
        return std::min<double>(
            1e39, std::max(std::abs(tree.lower(tree.root())[j]), std::abs(tree.upper(tree.root())[j])));
      });
  if (!is_unchanged && error > 10 * tolerable) return std::nullopt;  // The sample missed an outlier.
  if (!is_forced && has_room_for_float64(points) && has_piles(tree)) return std::nullopt;
  const Shell shell = for_float32(exact, points.cols(), is_unchanged ? 0 : error);
  // Rounding takes a query to the nearest float32 point, so no further than any neighbour in the tree is.
  const Shell query_shell = is_unchanged ? shell.widened(0, 1.01 * std::min(error, exact.outer)) : shell;
  return Layout<float>{std::move(tree), shell, query_shell, std::move(origin), std::nullopt};
}

}  // namespace

std::optional<Placement> place(const Space& space, double eps, Team& team) {
  const std::size_t dims = space.dims();
  // Coordinates that are a second copy, beside the tree, run out of room in float64.
  bool is_rounded = space.points().is_float32() && dims > 8;
  Shell shell{};
  std::optional<Stretch> stretch = Stretch::of(space, team);
  if (stretch) {
    const double extent = stretch->extent(space.points(), team);
    double amount = 4 * summing_error<double>(dims) * extent;
    if (!(eps > 1e-30 && eps < 1e30 && amount < 1e-2 * eps)) return std::nullopt;
    const double rounding = 0x1p-22 * (extent + eps);
    is_rounded = is_rounded && rounding < 10 * kTolerableError * eps;
    amount += is_rounded ? rounding : 0;
    shell = Shell::around(Geometry(stretch->metric()), dims, eps).widened(stretch->error(), amount);
  } else if (space.fits_a_tree()) {
    is_rounded = space.is_boolean() || (is_rounded && space.has_unit_coordinates());
    shell = Shell::around(space, dims, eps);
  } else {
    return std::nullopt;
  }
  if (space.has_norm() || stretch)
    shell = shell.widened(summing_error<double>(dims), is_rounded && !stretch ? 0x1p-23 : 0);
  return Placement{Located(space, is_rounded, stretch, team), is_rounded, std::move(stretch), shell};
}

std::optional<Layout<float>> float32_layout(Placement& placed, const Strategy& strategy, Team& team) {
  const DataView& points = placed.located.coordinates();
  const Shell& exact = placed.shell;
  // Outside this range, float32 squares near the radius would overflow or lose digits.
  const bool is_moderate = exact.outer > 1e-12 && exact.outer < 1e12 && points.cols() < 100000;
  if (!strategy.is_float32.value_or(true) || exact.norm == Norm::lp || !is_moderate) return std::nullopt;
  if (std::optional<Layout<float>> layout = projected_layout(points, exact, strategy, team)) return layout;
  return rounded_layout(placed.located, exact, strategy.is_float32.value_or(placed.is_rounded), team);
}

}  // namespace covey::density
