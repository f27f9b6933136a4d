// The ways to find k-distances, for k from 2 to the number of rows. Their answers are the same.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "core/floats.hpp"
#include "search/space.hpp"

namespace covey::k_distance {

/// The greatest limit that leaves out ties, which cannot change a k-distance: a pile of equal rows is
/// skipped.
inline double just_below(double reduced) {
  const auto bits = bit_cast<std::int64_t>(reduced);
  if (bits <= 0) return reduced == 0 ? -std::numeric_limits<double>::min() : reduced;
  return bit_cast<double>(bits - 1);
}

/// For a space that fits a tree. Empty if a trial measures more than a share `most_pairs` of its pairs.
std::optional<std::vector<double>> by_tree(const Space& space, std::size_t k, double most_pairs, Team& team);

/// For any metric but a precomputed one. `is_symmetric` measures each pair once, and keeps k values a row.
std::vector<double> by_tiles(const Space& space, std::size_t k, bool is_symmetric, Team& team);

std::vector<double> by_matrix(const DataView& distances, std::size_t k, Team& team);

}  // namespace covey::k_distance
