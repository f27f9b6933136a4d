// The edges of a connectivity graph between the picked rows, as merges with a < b that have no costs yet.
#pragma once

#include <vector>

#include "agnes/coordinates.hpp"
#include "agnes/distances.hpp"

namespace covey::hierarchy {

/// Each link once, in order.
std::vector<Merge> read_links(const DataView& graph, const Distances& distances, Team& team);

/// Links each two parts of the graph by their closest rows, and returns the number of parts. `points` may be
/// null.
std::size_t link_components(std::vector<Merge>& links, Distances& distances, const Coordinates* points,
                            Team& team);

}  // namespace covey::hierarchy
