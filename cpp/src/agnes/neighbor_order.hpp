#pragma once

#include "agnes/coordinates.hpp"
#include "core/team.hpp"

namespace covey::hierarchy {

/// Reorders the points so that those of one clump follow each other, in any number of columns. It costs a few
/// percent of a scan of all the pairs.
void sort_into_clumps(Coordinates& points, Team& team);

}  // namespace covey::hierarchy
