// Single linkage in linear memory, from one pass over the distances in the order in which they are stored.
//
// Points join a minimum spanning tree one at a time, last first, by the elimination in Sibson's SLINK (1973).
// Each cost carries its edge along, so the result is the spanning tree itself. Other threads compute the rows
// that come next.
#pragma once

#include <vector>

#include "agnes/coordinates.hpp"
#include "agnes/distances.hpp"

namespace covey::hierarchy {

/// Both return the tree's edges in no order, with reduced distances for costs.
std::vector<Merge> span_by_insertion(Distances& distances, Team& team);
std::vector<Merge> span_by_insertion(const Coordinates& points, Team& team);

}  // namespace covey::hierarchy
