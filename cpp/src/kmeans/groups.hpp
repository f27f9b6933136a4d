// Cuts the centres into groups of neighbours, so that most groups are far from any one row.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/team.hpp"
#include "covey/views.hpp"

namespace covey {

/// The size of a group, given that each row can afford `most_groups` bounds.
std::size_t choose_group_size(const Matrix<double>& centers, std::size_t most_groups, Team& team);

/// The centres' numbers, ordered so that each run of `group_size` is a group, rising within it.
std::vector<std::uint32_t> group_centers(const Matrix<double>& centers, std::size_t group_size, Team& team);

}  // namespace covey
