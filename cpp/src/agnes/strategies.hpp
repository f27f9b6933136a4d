// The ways to get merges between at least two rows. `weights` are positive, or empty for all ones.
//
// `AgnesStrategy::matrix` forces the methods for large matrices, so that tests reach them with few rows.
#pragma once

#include <vector>

#include "agnes/clusters.hpp"
#include "agnes/coordinates.hpp"
#include "agnes/distances.hpp"
#include "agnes/triangle.hpp"
#include "covey/agnes.hpp"

namespace covey::hierarchy {

/// Rows up to which a matrix is quickest whatever they hold, and up to which Prim's algorithm on one is.
constexpr std::size_t kFewRows = 250;
constexpr std::size_t kMostForPrim = 1100;

/// Any two clusters may merge. The merges are between the picked rows, in their final order, with heights.
std::vector<Merge> merge_freely(Distances& distances, std::vector<double> weights,
                                const AgnesOptions& options, Team& team);

/// The same, but only clusters that `graph` links may merge. Also counts the parts of that graph.
std::vector<Merge> merge_along_graph(Distances& distances, std::vector<double> weights, Linkage linkage,
                                     const DataView& graph, std::size_t& components, Team& team);

/// Parts of `merge_freely`. Under a reducible linkage their merges still need a stable sort. The first may
/// reorder the points.
std::vector<Merge> merge_points(Coordinates& points, Linkage linkage, AgnesStrategy strategy, Team& team);
std::vector<Merge> merge_in_matrix(Triangle costs, std::vector<double> weights, Linkage linkage,
                                   AgnesStrategy strategy, Team& team);

/// Turns the costs of merges into heights.
void convert_to_heights(std::vector<Merge>& merges, Linkage linkage, const Geometry& geometry, Team& team);

}  // namespace covey::hierarchy
