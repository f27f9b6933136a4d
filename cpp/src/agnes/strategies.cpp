// Chooses how to find nearest clusters, from the linkage, the metric and the shape of the data.
#include "agnes/strategies.hpp"

#include <algorithm>
#include <cmath>
#include <memory>

#include "agnes/boruvka.hpp"
#include "agnes/cost_matrix.hpp"
#include "agnes/dendrogram.hpp"
#include "agnes/listed_clusters.hpp"
#include "agnes/tree_clusters.hpp"
#include "core/rows.hpp"

namespace covey::hierarchy {
namespace {

using Strategy = AgnesStrategy;

constexpr std::size_t kFewColumns = 3;       // up to which a tree always serves
constexpr std::size_t kFewPoints = 200;      // up to which a matrix is quickest
constexpr std::size_t kFewMembers = 1500;    // the same, where the alternative ends in a matrix too
constexpr std::size_t kLastClusters = 2048;  // that average linkage in a tree leaves to a matrix: 17 MB
constexpr std::size_t kMostListedMembers = 48;

std::vector<Merge> merge_all(Clusters& clusters, Linkage linkage, Team& team) {
  if (!is_reducible(linkage)) return merge_closest_pairs(clusters, team);
  std::vector<Merge> merges;
  merge_reciprocal_pairs(clusters, 1, merges, team);
  return merges;
}

std::vector<Merge> merge_in_matrix(Triangle costs, std::vector<double> weights, Linkage linkage, Team& team) {
  if (linkage == Linkage::ward && !weights.empty()) apply_ward_weights(costs, weights, team);
  weights.resize(costs.size(), 1);
  MatrixClusters clusters(std::move(costs), std::move(weights), linkage, team);
  return merge_all(clusters, linkage, team);
}

// Appends the merges between the clusters that `merges` leaves.
void finish_in_matrix(const Coordinates& points, const Members& members, std::vector<Merge>& merges,
                      Team& team) {
  std::vector<double> heights(points.size(), 0);
  for (const Merge& merge : merges) {
    heights[merge.a] = kInfinity;
    heights[merge.b] = merge.cost;
  }
  std::vector<Id> names;
  std::vector<double> weights;
  for (Id id = 0; id < points.size(); ++id) {
    if (heights[id] == kInfinity) continue;
    names.push_back(id);
    weights.push_back(members.weight(id));
  }
  if (names.size() == 1) return;
  for (const Merge& merge :
       merge_in_matrix(cluster_costs(points, members, names, team), weights, members.linkage(), team)) {
    const Id a = names[merge.a];
    const Id b = names[merge.b];
    heights[b] = std::max({merge.cost, heights[a], heights[b]});
    merges.push_back({a, b, heights[b]});
  }
}

// Whether a few trial searches open a small enough part of the tree for it to beat scanning all the pairs.
// A block that a trial tests stands for as much work as `dearer` leaves in a scan.
bool prunes_well(BoxTree& tree, const Coordinates& points, std::size_t dearer) {
  constexpr std::size_t kTrials = 32;
  constexpr std::size_t kListUpkeep = 400;  // in a scan, as leaves
  struct Trial {
    const Coordinates& points;
    const Id* order;
    const double* query;
    double least;
  };
  const auto visit = [](void* context, std::uint32_t position) {
    Trial& trial = *static_cast<Trial*>(context);
    const Coordinates& all = trial.points;
    return trial.least =
               std::min(trial.least, squared_distance(trial.query, all[trial.order[position]], all.dims));
  };
  tree.set_leverages(Buffer<double>(points.size(), 0.5));
  std::size_t tested = 0;
  for (std::size_t i = 0; i < kTrials; ++i) {
    const auto position = static_cast<Id>((2 * i + 1) * points.size() / (2 * kTrials));
    Trial trial{points, tree.order().data(), points[tree.order()[position]], kInfinity};
    tested += simd::kernels<simd::BoxKernels>().visit_near(tree.view(),
                                                           {trial.query, 0.5, position, visit, &trial});
  }
  return tested * dearer < kTrials * (tree.leaves() + kListUpkeep);
}

// The tree, with the points sorted into its order, if it is the way to go.
std::unique_ptr<BoxTree> plant_tree(Coordinates& points, Linkage linkage, Strategy strategy, Team& team) {
  const bool is_single = linkage == Linkage::single;
  if (points.dims > simd::kMostBoxCols || (is_single && points.geometry.norm() == Norm::lp)) return nullptr;
  if (strategy != Strategy::tree && strategy != Strategy::automatic) return nullptr;
  const bool is_sure = strategy == Strategy::tree || points.dims <= kFewColumns;
  std::size_t dearer = 40;
  if (is_single) {
    dearer = points.geometry.norm() == Norm::l2 ? 18 : 10;
  } else if (!follows_from_centers(linkage, points.geometry)) {
    // Centres bound the costs of members ever worse as columns are added, and worse still under other norms.
    if (!is_sure && points.dims > (points.geometry.norm() == Norm::l2 ? 10 : 5)) return nullptr;
    dearer = 60;
  }
  auto tree = std::make_unique<BoxTree>(points.view(), team);
  if (!is_sure && !prunes_well(*tree, points, dearer)) return nullptr;
  tree->sort(points, team);
  return tree;
}

std::vector<Merge> merge_in_tree(const Coordinates& points, std::unique_ptr<BoxTree> tree, Linkage linkage,
                                 Team& team) {
  if (linkage == Linkage::single) return span_by_tree(points, *tree, team);
  const bool is_low = points.dims <= kFewColumns;
  if ((linkage == Linkage::complete && is_low) || follows_from_centers(linkage, points.geometry)) {
    const auto centers = linkage == Linkage::complete ? std::make_unique<Extents>(points, team)
                                                      : std::make_unique<Centers>(points, linkage, team);
    TreeClusters clusters(*centers, std::move(tree), team);
    return merge_all(clusters, linkage, team);
  }
  // Tiles compare pairs of points far more quickly than a search does, so large
  // clusters wait for the matrix unless they hold up too many others.
  Members members(points, linkage, team);
  TreeClusters clusters(members, std::move(tree), team);
  const std::size_t room =
      is_low ? kLastClusters : std::clamp(points.size() / 10, kLastClusters, 8 * kLastClusters);
  const std::size_t enough = std::min(room, points.size() / 4 + 1);
  Triangle::require_room(enough);
  std::vector<Merge> merges;
  for (std::size_t largest = 2 * points.size() / enough; points.size() - merges.size() > enough;
       largest *= 2) {
    members.set_largest(largest);
    merge_reciprocal_pairs(clusters, enough, merges, team);
  }
  finish_in_matrix(points, members, merges, team);
  return merges;
}

// Merging what short lists can settle leaves a matrix several times smaller, for the price of one screen.
std::vector<Merge> merge_listed_members(const Coordinates& points, Linkage linkage, Team& team) {
  Triangle::require_room(points.size() / 3);
  Members members(points, linkage, team);
  members.set_largest(kMostListedMembers);
  std::vector<Merge> merges;
  {
    ListedClusters clusters(points, members, team);
    merge_reciprocal_pairs(clusters, 1, merges, team);
  }
  finish_in_matrix(points, members, merges, team);
  return merges;
}

std::vector<Merge> merge_points(Coordinates& points, Linkage linkage, Strategy strategy, Team& team) {
  const bool is_direct = linkage == Linkage::single || follows_from_centers(linkage, points.geometry);
  if (strategy == Strategy::automatic && linkage != Linkage::single &&
      points.size() <= (is_direct ? kFewPoints : kFewMembers)) {
    strategy = Strategy::matrix;
  }
  if (auto tree = plant_tree(points, linkage, strategy, team))
    return merge_in_tree(points, std::move(tree), linkage, team);
  const bool can_screen = strategy != Strategy::matrix && points.geometry.norm() == Norm::l2;
  if (linkage == Linkage::single) return can_screen ? span_by_screen(points, team) : std::vector<Merge>();
  if (can_screen && is_direct) {
    Centers centers(points, linkage, team);
    ListedClusters clusters(points, centers, team);
    return merge_all(clusters, linkage, team);
  }
  if (can_screen && (strategy == Strategy::screen || points.dims <= 256 || points.size() > 20000)) {
    return merge_listed_members(points, linkage, team);
  }
  return merge_in_matrix(point_costs(points, linkage, team), points.weights, linkage, team);
}

// Merges between rows, or none if single linkage has no better way than plain tiles.
std::vector<Merge> merge_coordinates(const Distances& distances, std::vector<double> weights,
                                     const AgnesOptions& options, Team& team) {
  Coordinates points(distances, std::move(weights), team);
  std::vector<Merge> duplicates;
  points.collapse_duplicates(duplicates, team);
  if (points.size() == 1) return duplicates;
  std::vector<Merge> merges = merge_points(points, options.linkage, options.strategy, team);
  if (merges.empty()) return merges;
  team.for_blocks({merges.size(), rows_per_task(8)}, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t i = begin; i < end; ++i)
      merges[i] = {points.rows[merges[i].a], points.rows[merges[i].b], merges[i].cost};
  });
  if (is_reducible(options.linkage)) sort_by_cost(merges, team);
  merges.insert(merges.begin(), duplicates.begin(), duplicates.end());
  return merges;
}

}  // namespace

void convert_to_heights(std::vector<Merge>& merges, Linkage linkage, const Geometry& geometry, Team& team) {
  if (!has_reduced_costs(linkage, geometry)) return;
  team.for_blocks({merges.size(), rows_per_task(8)}, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t i = begin; i < end; ++i) {
      double& cost = merges[i].cost;
      cost = uses_centers(linkage) ? std::sqrt(std::max(cost, 0.0)) : geometry.distance_from(cost);
    }
  });
}

std::vector<Merge> merge_freely(Distances& distances, std::vector<double> weights,
                                const AgnesOptions& options, Team& team) {
  const Linkage linkage = options.linkage;
  std::vector<Merge> merges;
  if (distances.coordinates() != nullptr) merges = merge_coordinates(distances, weights, options, team);
  if (merges.empty()) {
    merges = linkage == Linkage::single
                 ? span_by_tiles(distances, team)
                 : merge_in_matrix(row_costs(distances, linkage), std::move(weights), linkage, team);
    if (is_reducible(linkage)) sort_by_cost(merges, team);
  }
  convert_to_heights(merges, linkage, distances.geometry(), team);
  return merges;
}

}  // namespace covey::hierarchy
