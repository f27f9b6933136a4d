// Chooses how to find the nearest clusters of dense points, from the linkage, the metric and their shape.
#include <algorithm>
#include <memory>

#include "agnes/boruvka.hpp"
#include "agnes/cost_matrix.hpp"
#include "agnes/listed_clusters.hpp"
#include "agnes/span_by_insertion.hpp"
#include "agnes/strategies.hpp"
#include "agnes/tree_clusters.hpp"
#include "core/rows.hpp"

namespace covey::hierarchy {
namespace {

using Strategy = AgnesStrategy;

constexpr std::size_t kFewColumns = 3;       // up to which a tree always serves
constexpr std::size_t kFewForTree = 700;     // points up to which a matrix beats a tree of more columns
constexpr std::size_t kFewForScreen = 1600;  // the same for short lists, and for whatever compares members
constexpr std::size_t kLastClusters = 2048;  // that average linkage in a tree leaves to a matrix: 17 MB
constexpr std::size_t kMostListedMembers = 48;

std::vector<Merge> merge_all(Clusters& clusters, Linkage linkage, Team& team) {
  if (!is_reducible(linkage)) return merge_closest_pairs(clusters, team);
  std::vector<Merge> merges;
  merge_reciprocal_pairs(clusters, 1, merges, team);
  return merges;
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
  for (const Merge& merge : merge_in_matrix(cluster_costs(points, members, names, team), weights,
                                            members.linkage(), Strategy::automatic, team)) {
    const Id a = names[merge.a];
    const Id b = names[merge.b];
    heights[b] = std::max({merge.cost, heights[a], heights[b]});
    merges.push_back({a, b, heights[b]});
  }
}

// Whether a few trial searches open a small enough part of the tree for it to beat scanning all the pairs.
// A block that a trial tests stands for as much work as `leaves_per_block` leaves in a scan, which
// also costs as much as `upkeep` leaves for each point.
bool prunes_well(BoxTree& tree, const Coordinates& points, std::size_t leaves_per_block, std::size_t upkeep) {
  constexpr std::size_t kTrials = 32;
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
  return tested * leaves_per_block < kTrials * (tree.leaves() + upkeep);
}

// The tree, with the points sorted into its order, if it is the way to go.
std::unique_ptr<BoxTree> tree_if_best(Coordinates& points, Linkage linkage, Strategy strategy, Team& team) {
  const bool is_single = linkage == Linkage::single;
  if (points.dims > simd::kMostBoxCols || (is_single && points.geometry.norm() == Norm::lp)) return nullptr;
  if (strategy != Strategy::tree && strategy != Strategy::automatic) return nullptr;
  const bool is_sure = strategy == Strategy::tree || points.dims <= kFewColumns;
  std::size_t leaves_per_block = 40;
  if (is_single) {
    leaves_per_block = points.geometry.norm() == Norm::l2 ? 18 : 10;
  } else if (!follows_from_centers(linkage, points.geometry)) {
    // Centres bound the costs of members ever worse as columns are added, and worse still under other norms.
    if (!is_sure && points.dims > (points.geometry.norm() == Norm::l2 ? 10 : 5)) return nullptr;
    leaves_per_block = 60;
  }
  auto tree = std::make_unique<BoxTree>(points.view(), team);
  const std::size_t upkeep = is_single && points.dims > 8 ? 100 : 400;
  if (!is_sure && !prunes_well(*tree, points, leaves_per_block, upkeep)) return nullptr;
  tree->sort(points, team);
  return tree;
}

std::vector<Merge> merge_in_tree(const Coordinates& points, std::unique_ptr<BoxTree> tree, Linkage linkage,
                                 Team& team) {
  if (linkage == Linkage::single) return span_by_tree(points, *tree, team);
  const bool has_few_columns = points.dims <= kFewColumns;
  if ((linkage == Linkage::complete && has_few_columns) || follows_from_centers(linkage, points.geometry)) {
    const auto centers = linkage == Linkage::complete
                             ? std::make_unique<Extents>(points, team)
                             : std::make_unique<ClusterCenters>(points, linkage, team);
    TreeClusters clusters(*centers, std::move(tree), team);
    return merge_all(clusters, linkage, team);
  }
  // Tiles compare pairs of points far more quickly than a search does, so large
  // clusters wait for the matrix unless they hold up too many others.
  Members members(points, linkage, team);
  TreeClusters clusters(members, std::move(tree), team);
  const std::size_t room =
      has_few_columns ? kLastClusters : std::clamp(points.size() / 10, kLastClusters, 8 * kLastClusters);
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

}  // namespace

std::vector<Merge> merge_points(Coordinates& points, Linkage linkage, Strategy strategy, Team& team) {
  const bool is_single = linkage == Linkage::single;
  const bool needs_members = !is_single && !follows_from_centers(linkage, points.geometry);
  const auto are_few = [&](std::size_t most) {
    return strategy == Strategy::automatic && points.size() <= most;
  };
  if (!are_few(needs_members ? kFewForScreen : points.dims <= kFewColumns ? kFewRows : kFewForTree)) {
    if (auto tree = tree_if_best(points, linkage, strategy, team))
      return merge_in_tree(points, std::move(tree), linkage, team);
  }
  // Long rows make lists dear to renew, while the matrix measures each pair once.
  const std::size_t most_for_centers = kFewForScreen + std::min<std::size_t>(6 * points.dims, 1500);
  if (!are_few(is_single                           ? kMostForPrim
               : needs_members || points.dims < 48 ? kFewForScreen
                                                   : most_for_centers)) {
    const bool can_screen = strategy != Strategy::matrix && points.geometry.norm() == Norm::l2;
    if (is_single) return can_screen ? span_by_screen(points, team) : span_by_insertion(points, team);
    if (can_screen && !needs_members) {
      ClusterCenters centers(points, linkage, team);
      ListedClusters clusters(points, centers, team);
      return merge_all(clusters, linkage, team);
    }
    if (can_screen && (strategy == Strategy::screen || points.dims <= 256 || points.size() > 20000))
      return merge_listed_members(points, linkage, team);
  }
  return merge_in_matrix(point_costs(points, linkage, team), points.weights, linkage, strategy, team);
}

}  // namespace covey::hierarchy
