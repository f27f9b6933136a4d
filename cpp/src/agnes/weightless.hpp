#pragma once

#include <vector>

#include "agnes/distances.hpp"

namespace covey::hierarchy {

/// A merge at height 0 for each row that is not in `weighted`, with the nearest that is: the lowest among
/// equals. It leaves all the rows picked.
std::vector<Merge> attach_weightless(Distances& distances, const std::vector<Id>& weighted, Team& team);

}  // namespace covey::hierarchy
