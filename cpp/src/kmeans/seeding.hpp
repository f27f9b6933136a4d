// Greedy k-means++: each new seed is the best of a few rows drawn in proportion to their squared distances.
//
// One float32 pass tries all the candidates, and bounds what each could gain. Float64 distances are then
// computed only for the rows that the leader may bring nearer, and for any rival that its bound leaves open.
#pragma once

#include <cstddef>
#include <vector>

#include "core/random.hpp"
#include "core/team.hpp"
#include "core/weights.hpp"
#include "covey/views.hpp"

namespace covey {

/// The input must have been checked. `trials` of 0 means 2 + ln(count).
std::vector<std::size_t> plus_plus_seeds(const DataView& points, const Weights& weights, std::size_t count,
                                         std::size_t trials, Random& random, Team& team);

}  // namespace covey
