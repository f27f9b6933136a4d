#pragma once

#include "agnes/distances.hpp"

namespace covey::hierarchy {

/// Swaps the nodes of some merges, so that the distances between successive leaves have the least sum.
void order_leaves(Matrix<double>& linkage_matrix, Distances& distances, Team& team);

/// Refuses a tree whose leaves `order_leaves` has no room to order.
void require_room_to_order(std::size_t leaves);

}  // namespace covey::hierarchy
