// The ways to get merges. Each returns them between the picked rows of `distances`, of which there are at
// least two, in their final order and with heights for costs. `weights` are positive, or empty for all ones.
#pragma once

#include <vector>

#include "agnes/clusters.hpp"
#include "agnes/distances.hpp"
#include "covey/agnes.hpp"

namespace covey::hierarchy {

/// Any two clusters may merge.
std::vector<Merge> merge_freely(Distances& distances, std::vector<double> weights,
                                const AgnesOptions& options, Team& team);

/// Only clusters that `graph` links may merge. Also counts the parts of that graph.
std::vector<Merge> merge_along_graph(Distances& distances, std::vector<double> weights, Linkage linkage,
                                     const DataView& graph, std::size_t& components, Team& team);

/// Turns the costs of merges into heights.
void convert_to_heights(std::vector<Merge>& merges, Linkage linkage, const Geometry& geometry, Team& team);

}  // namespace covey::hierarchy
