// The ways to find k-distances, for k from 2 to the number of rows. Their answers are the same.
#pragma once

#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <vector>

#include "search/space.hpp"

namespace covey::k_distance {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The greatest limit that leaves out ties, which cannot change a k-distance: a pile of equal rows is
/// skipped.
inline double just_below(double reduced) {
  std::int64_t bits = 0;
  std::memcpy(&bits, &reduced, sizeof bits);
  if (bits <= 0) return reduced == 0 ? -std::numeric_limits<double>::min() : reduced;
  --bits;
  std::memcpy(&reduced, &bits, sizeof bits);
  return reduced;
}

/// For a space that fits a tree. Empty if a trial measures more than a share `most_pairs` of its pairs.
std::optional<std::vector<double>> by_tree(const Space& space, std::size_t k, double most_pairs, Team& team);

/// For any metric but a precomputed one. `is_symmetric` measures each pair once, and keeps k values a row.
std::vector<double> by_tiles(const Space& space, std::size_t k, bool is_symmetric, Team& team);

std::vector<double> by_matrix(const DataView& distances, std::size_t k, Team& team);

}  // namespace covey::k_distance
