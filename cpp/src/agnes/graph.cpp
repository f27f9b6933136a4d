// Merging along a connectivity graph, by scikit-learn's rules: linkages with centres compare whole clusters,
// and the others compare only the linked pairs of rows.
#include <optional>

#include "agnes/graph_clusters.hpp"
#include "agnes/links.hpp"
#include "agnes/strategies.hpp"
#include "core/checks.hpp"
#include "search/union_find.hpp"

namespace covey::hierarchy {
namespace {

std::vector<Merge> kruskal(std::vector<Merge> links, std::size_t size, Team& team) {
  sort_by_cost(links, team);
  UnionFind sets(size, team);
  std::vector<Merge> merges;
  for_each_polling(links.size(), team, [&](std::size_t i) {
    if (sets.unite(links[i].a, links[i].b)) merges.push_back(links[i]);
  });
  return merges;
}

}  // namespace

std::vector<Merge> merge_along_graph(Distances& distances, std::vector<double> weights, Linkage linkage,
                                     const DataView& graph, std::size_t& components, Team& team) {
  const Geometry& geometry = distances.geometry();
  std::optional<Coordinates> points;
  std::optional<ClusterCenters> centers;
  if (distances.coordinates() != nullptr) points.emplace(distances, weights, team);
  if (uses_centers(linkage)) {
    if (!points) refuse("With connectivity, Ward, centroid and median linkage need dense points.");
    centers.emplace(*points, linkage, team);
  }
  std::vector<Merge> links = read_links(graph, distances, team);
  components = link_components(links, distances, points ? &*points : nullptr, team);
  require(links.size() < kNone, "The connectivity graph has more than ", kNone - 1, " edges.");

  const std::size_t link_cost =
      geometry.kind() == MetricKind::custom ? std::size_t{1} << 16 : 32 + (points ? points->dims : 1024);
  team.for_blocks({links.size(), rows_per_task(link_cost)},
                  [&](std::size_t begin, std::size_t end, std::size_t worker) {
                    for (std::size_t i = begin; i < end; ++i) {
                      auto& [a, b, cost] = links[i];
                      if (points) {
                        cost = centers ? centers->cost(a, b, kInfinity) : points->reduced(a, b);
                      } else {
                        distances.write({a, a + std::size_t{1}}, {b, b + std::size_t{1}}, &cost, 1, worker);
                      }
                      if (!has_reduced_costs(linkage, geometry)) cost = geometry.distance_from(cost);
                    }
                  });

  std::vector<Merge> merges;
  if (linkage == Linkage::single) {
    merges = kruskal(std::move(links), distances.size(), team);
  } else {
    weights.resize(distances.size(), 1);
    GraphClusters clusters(std::move(links), std::move(weights), linkage, centers ? &*centers : nullptr,
                           team);
    merges = merge_closest_pairs(clusters, team);
  }
  convert_to_heights(merges, linkage, geometry, team);
  return merges;
}

}  // namespace covey::hierarchy
