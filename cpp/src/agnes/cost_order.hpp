#pragma once

#include <vector>

#include "agnes/clusters.hpp"

namespace covey::hierarchy {

/// A stable sort by cost.
void sort_by_cost(std::vector<Merge>& merges, Team& team);

}  // namespace covey::hierarchy
