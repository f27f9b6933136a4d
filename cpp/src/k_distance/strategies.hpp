// The ways to find k-distances, for k from 2 to the number of rows. Their answers are the same.
#pragma once

#include <vector>

#include "search/space.hpp"

namespace covey::k_distance {

/// For dense coordinates.
std::vector<double> by_tree(const Space& space, std::size_t k, Team& team);

/// For any metric but a precomputed one. `is_symmetric` measures each pair once, and keeps k values a row.
std::vector<double> by_tiles(const Space& space, std::size_t k, bool is_symmetric, Team& team);

std::vector<double> by_matrix(const DataView& distances, std::size_t k, Team& team);

}  // namespace covey::k_distance
