// From merges to the tree that callers get.
#pragma once

#include <vector>

#include "agnes/clusters.hpp"
#include "agnes/distances.hpp"
#include "covey/agnes.hpp"

namespace covey::hierarchy {

/// A stable sort by cost.
void sort_by_cost(std::vector<Merge>& merges, Team& team);

/// Turns the edges of a spanning tree so that `a` is the end nearer to point 0. Prim's algorithm meets that
/// end first, and scikit-learn lists its cluster first.
void orient_from_first_point(std::vector<Merge>& edges, Team& team);

/// The tree of merges between rows, which are in their final order and have heights for costs. Its children
/// list the lower node first, or with `keeps_sides` the cluster of `a`.
Dendrogram assemble(const std::vector<Merge>& merges, bool with_children, bool keeps_sides, Team& team);

/// Swaps the nodes of some merges, so that the distances between successive leaves have the least sum.
void order_leaves(Matrix<double>& linkage_matrix, Distances& distances, Team& team);

/// Refuses a tree whose leaves `order_leaves` has no room to order.
void require_room_to_order(std::size_t leaves);

}  // namespace covey::hierarchy
