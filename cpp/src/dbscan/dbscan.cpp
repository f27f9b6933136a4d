#include "covey/dbscan.hpp"

#include "core/checks.hpp"
#include "core/machine.hpp"
#include "dbscan/calls.hpp"
#include "dbscan/grid.hpp"
#include "dbscan/passes.hpp"
#include "dbscan/repeats.hpp"
#include "dbscan/strategy.hpp"
#include "dbscan/tile_reach.hpp"
#include "dbscan/tree_reach.hpp"

namespace covey {
namespace density {
namespace {

// More bytes of recordings where there is no tree, since each one lost is a block of distances to compute
// again.
constexpr std::size_t kRoomForAllPairs = std::size_t{4} << 20;

std::size_t bytes_of(const DataView& points) {
  const std::size_t values = points.is_sparse() ? points.visit_sparse([](const auto& view) {
    return static_cast<std::size_t>(view.row_starts[view.rows]);
  })
                                                : points.rows() * points.cols();
  return values * (points.is_float32() ? sizeof(float) : sizeof(double));
}

// The leader of each row. Given a grid, the space is that of its kept rows.
Buffer<std::uint32_t> search(const Strategy& strategy, const Space& space, const Weights& weights,
                             const DbscanOptions& options, Grid* grid, Team& team) {
  std::unique_ptr<Reach> reach;
  if (!strategy.avoids_tree) reach = make_tree_reach(space, options.eps, strategy, team);
  const std::size_t room = 24 * space.rows() + bytes_of(space.points()) / 2 + (reach ? 0 : kRoomForAllPairs);
  if (!reach) reach = make_tile_reach(space, options.eps, team);
  Recordings recordings(*reach, strategy.recording_bytes.value_or(room));
  const Buffer<Roles> roles =
      find_cores(*reach, weights, options.min_samples, grid != nullptr ? grid->kept_cores() : Span<char>(),
                 recordings, team);
  Leaders leaders = join_cores(*reach, roles, recordings, team);
  if (grid != nullptr) grid->merge_leaders(*reach, leaders, team);
  attach_borders(*reach, roles, recordings, leaders, team);

  Buffer<std::uint32_t> by_row(space.rows());
  const std::uint32_t* order = reach->order();
  team.for_blocks({space.rows(), rows_per_task(8)}, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t i = begin; i < end; ++i) by_row[order[i]] = leaders[i].load(std::memory_order_relaxed);
  });
  return by_row;
}

Buffer<std::uint32_t> find_leaders(const Strategy& strategy, const Space& space, const DbscanOptions& options,
                                   Team& team) {
  const Weights weights(options.sample_weight, space.rows());
  if (space.kind() == MetricKind::precomputed) {
    return precomputed_leaders(space.points(), options.eps, weights, options.min_samples, team);
  }
  if (space.metric().between)
    return Caller(space, options.eps, team).leaders(weights, options.min_samples, team);
  require_memory(
      1.5 * static_cast<double>(bytes_of(space.points())) + 32.0 * static_cast<double>(space.rows()),
      "DBSCAN", "Cluster a sample, and predict the other rows in batches.");
  team.begin_stage("indexing", 1);
  if (const std::optional<Repeats> repeats = Repeats::find(space, options, team)) {
    const Space distinct(repeats->distinct(), options.metric, team);
    return repeats->all_leaders(
        search(strategy, distinct, Weights(repeats->counts(), distinct.rows()), options, nullptr, team),
        team);
  }
  std::optional<Grid> grid = Grid::thin(space, options, strategy, team);
  if (!grid) return search(strategy, space, weights, options, nullptr, team);
  Buffer<std::uint32_t> kept_leaders;
  if (grid->kept_points().rows > 0) {
    kept_leaders =
        search(strategy, Space(grid->kept_points(), options.metric, team), weights, options, &*grid, team);
  }
  return std::move(*grid).all_leaders(kept_leaders, team);
}

}  // namespace

void check_eps(double eps) {
  require(eps > 0, "The 'eps' parameter must be above 0. Got ", eps, " instead.");
}

DbscanResult dbscan_with(const Strategy& strategy, const DataView& points, const DbscanOptions& options,
                         const Execution& execution) {
  check_eps(options.eps);
  require(options.min_samples > 0, "The 'min_samples' parameter must be at least 1. Got 0 instead.");
  Team team(execution_for(options.metric, execution));
  const Space space(points, options.metric, team);
  space.require_square();
  return number_clusters(find_leaders(strategy, space, options, team), team);
}

}  // namespace density

DbscanResult dbscan(const DataView& points, const DbscanOptions& options, const Execution& execution) {
  return density::dbscan_with({}, points, options, execution);
}

}  // namespace covey
