// Greedy k-means++: each new seed is the best of a few rows drawn in proportion to their squared distances.
#pragma once

#include <cstddef>
#include <vector>

#include "core/random.hpp"
#include "core/team.hpp"
#include "core/weights.hpp"
#include "search/points.hpp"

namespace covey {

/// The input must have been checked. `trials` of 0 means 2 + ln(count). Each seed advances the team's
/// progress if `reports_seeds` is set.
std::vector<std::size_t> plus_plus_seeds(const Points& points, const Weights& weights, std::size_t count,
                                         std::size_t trials, bool reports_seeds, Random& random, Team& team);

}  // namespace covey
