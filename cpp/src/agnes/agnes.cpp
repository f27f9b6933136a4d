#include "covey/agnes.hpp"

#include <algorithm>

#include "agnes/dendrogram.hpp"
#include "agnes/formulas.hpp"
#include "agnes/leaf_order.hpp"
#include "agnes/strategies.hpp"
#include "agnes/weightless.hpp"
#include "core/checks.hpp"
#include "core/lifted_weights.hpp"
#include "core/weights.hpp"
#include "covey/errors.hpp"
#include "search/stretch.hpp"

namespace covey {
namespace {

using namespace hierarchy;

constexpr double kLeastWeight = 1e-300;  // whose reciprocal is still finite

// A job of about a millisecond is over before other threads could help.
Execution alone_if_tiny(Execution execution, double pairs, std::size_t cols) {
  if (pairs * static_cast<double>(cols + 16) < 8e6) execution.threads = 1;
  return execution;
}

void check_connectivity(const DataView& graph, std::size_t rows, Team& team) {
  require(graph.rows() == rows && graph.cols() == rows, "Wrong shape for connectivity matrix: (",
          graph.rows(), ", ", graph.cols(), ") when X has ", rows, " rows.");
  try {
    check_points(graph, team);
  } catch (const BadValue& error) {
    refuse("The connectivity matrix has an unusable value at row ", error.row(), ", column ", error.column(),
           ".");
  }
}

// scikit-learn has an algorithm of its own for single linkage on points under the metrics of its trees.
bool lists_children_as_prim(const AgnesOptions& options, const Geometry& geometry) {
  const MetricKind kind = geometry.kind();
  if (options.linkage != Linkage::single || options.connectivity) return false;
  if (options.child_order != ChildOrder::automatic) return options.child_order == ChildOrder::prim;
  return geometry.is_built_in() && kind != MetricKind::cosine && kind != MetricKind::sqeuclidean &&
         kind != MetricKind::nan_euclidean && kind != MetricKind::yule;
}

Dendrogram build_tree(Distances& distances, const AgnesOptions& options, Team& team) {
  const std::size_t rows = distances.size();
  const LiftedWeights lifted(options.sample_weight, team);
  const Weights weights(lifted.values(), rows);
  if (options.connectivity) check_connectivity(*options.connectivity, rows, team);
  if (options.optimal_ordering) require_room_to_order(rows);

  std::vector<double> positive;
  std::vector<Id> weighted;
  for (Id row = 0; weights.are_given() && row < rows; ++row) {
    if (weights[row] == 0) continue;
    positive.push_back(std::max(weights[row], kLeastWeight));
    if (weights.positive_rows() < rows) weighted.push_back(row);
  }
  distances.pick(weighted);
  std::size_t components = 1;
  std::vector<Merge> merges;
  if (distances.size() > 1) {
    merges = options.connectivity ? merge_along_graph(distances, std::move(positive), options.linkage,
                                                      *options.connectivity, components, team)
                                  : merge_freely(distances, std::move(positive), options, team);
  }
  if (weights.are_given() && options.linkage == Linkage::ward) {
    for (Merge& merge : merges) merge.cost = lifted.lowered_root(merge.cost);
  }
  if (!weighted.empty()) {
    for (Merge& merge : merges) merge = {weighted[merge.a], weighted[merge.b], merge.cost};
    const std::vector<Merge> first = attach_weightless(distances, weighted, team);
    merges.insert(merges.begin(), first.begin(), first.end());
  }

  const bool is_prim = lists_children_as_prim(options, distances.geometry());
  if (is_prim) orient_from_first_point(merges, team);
  const bool is_kruskal = options.linkage == Linkage::single && options.connectivity;
  Dendrogram tree = assemble(merges, options.child_order != ChildOrder::none, is_prim || is_kruskal, team);
  tree.n_connected_components = components;
  if (options.optimal_ordering) order_leaves(tree.linkage_matrix, distances, team);
  return tree;
}

}  // namespace

Dendrogram agnes(const DataView& points, const AgnesOptions& options, const Execution& execution) {
  const Geometry geometry(options.metric);
  geometry.require_finite_distances(points.cols());
  require(
      !uses_centers(options.linkage) || geometry.kind() == MetricKind::euclidean,
      "Ward can only work with euclidean distances, as can centroid and median linkage: pick another linkage "
      "for this metric.");
  const auto rows = static_cast<double>(points.rows());
  Team team(alone_if_tiny(execution_for(options.metric, execution), rows * rows / 2, points.cols()));
  const auto build = [&](const DataView& rows_in_space, const Metric& metric) {
    Distances distances(rows_in_space, metric, team);
    return build_tree(distances, options, team);
  };
  if (options.metric.formula.kind == Formula::Kind::none) return build(points, options.metric);
  const Space given(points, options.metric, team);
  const Unstretched plain(given, team);
  return build(plain.space().points(), plain.space().metric());
}

Dendrogram agnes_condensed(const DataView& distances, const AgnesOptions& options,
                           const Execution& execution) {
  Team team(alone_if_tiny(execution, static_cast<double>(distances.cols()), 0));
  Distances given(distances, !uses_centers(options.linkage), team);
  return build_tree(given, options, team);
}

}  // namespace covey
