// From merges to the tree that callers get.
#pragma once

#include <vector>

#include "agnes/clusters.hpp"
#include "covey/agnes.hpp"

namespace covey::hierarchy {

/// Turns the edges of a spanning tree so that `a` is the end nearer to point 0. Prim's algorithm meets that
/// end first, and scikit-learn lists its cluster first.
void orient_from_first_point(std::vector<Merge>& edges, Team& team);

/// The tree of merges between rows, which are in their final order and have heights for costs. Its children
/// list the lower node first, or with `keeps_sides` the cluster of `a`.
Dendrogram assemble(const std::vector<Merge>& merges, bool with_children, bool keeps_sides, Team& team);

}  // namespace covey::hierarchy
