// How far a shortcut's distances may be from the reference's.
#pragma once

#include <cstddef>

#include "search/space.hpp"

namespace covey::density {

/// Radii under a norm, or under the metric itself for Norm::lp. Rows whose coordinates are within `inner` of
/// each other are neighbours by `Space::is_within`, and rows beyond `outer` are not.
struct Shell {
  Norm norm;
  double inner;
  double outer;

  /// The shell for exact arithmetic on `dims` float64 coordinates.
  static Shell around(const Geometry& geometry, std::size_t dims, double eps);

  /// Allows for distances that are off by a share of themselves and by a fixed amount.
  Shell widened(double share, double amount) const;

  /// The radii as reduced distances. An inner one that vouches for nothing is negative.
  double reduced_inner() const { return inner < 0 ? -1 : norm == Norm::l2 ? inner * inner : inner; }
  double reduced_outer() const { return norm == Norm::l2 ? outer * outer : outer; }
};

}  // namespace covey::density
