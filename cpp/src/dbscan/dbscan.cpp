#include "covey/dbscan.hpp"

#include "core/checks.hpp"
#include "core/machine.hpp"
#include "dbscan/passes.hpp"
#include "dbscan/strategy.hpp"
#include "dbscan/tile_reach.hpp"
#include "dbscan/tree_reach.hpp"

namespace covey {
namespace density {
namespace {

std::size_t bytes_of(const DataView& points) {
  const std::size_t values = points.is_sparse() ? points.visit_sparse([](const auto& view) {
    return static_cast<std::size_t>(view.row_starts[view.rows]);
  })
                                                : points.rows() * points.cols();
  return values * (points.is_float32() ? sizeof(float) : sizeof(double));
}

Buffer<std::uint32_t> leaders_by_row(const Strategy& strategy, const Space& space, const Weights& weights,
                                     const DbscanOptions& options, Team& team) {
  const std::size_t input_bytes = bytes_of(space.points());
  require_memory(0.5 * static_cast<double>(input_bytes) + 32.0 * static_cast<double>(space.rows()), "DBSCAN",
                 "Cluster a sample, and predict the other rows in batches.");
  team.begin_stage("indexing", 1);
  const std::unique_ptr<Reach> reach = space.has_coordinates() && !strategy.avoids_tree
                                           ? make_tree_reach(space, options.eps, strategy, team)
                                           : make_tile_reach(space, options.eps, team);
  Recordings recordings(*reach, strategy.recording_bytes.value_or(24 * space.rows() + input_bytes / 2));
  const Buffer<Roles> roles = find_cores(*reach, weights, options.min_samples, recordings, team);
  Leaders leaders = join_cores(*reach, roles, recordings, team);
  attach_borders(*reach, roles, recordings, leaders, team);

  Buffer<std::uint32_t> by_row(space.rows());
  const std::uint32_t* order = reach->order();
  team.for_blocks({space.rows(), rows_per_task(8)}, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t i = begin; i < end; ++i) by_row[order[i]] = leaders[i].load(std::memory_order_relaxed);
  });
  return by_row;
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
  const Weights weights(options.sample_weight, points.rows());
  return number_clusters(space.kind() == MetricKind::precomputed
                             ? precomputed_leaders(points, options.eps, weights, options.min_samples, team)
                             : leaders_by_row(strategy, space, weights, options, team),
                         team);
}

}  // namespace density

DbscanResult dbscan(const DataView& points, const DbscanOptions& options, const Execution& execution) {
  return density::dbscan_with({}, points, options, execution);
}

}  // namespace covey
