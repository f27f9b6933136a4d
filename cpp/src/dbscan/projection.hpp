// A few principal axes of wide data.
//
// Projection onto orthonormal axes never lengthens a Euclidean distance, so a pair that is far apart on the
// leading axes needs no more work. Poor axes cost only time.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/buffer.hpp"
#include "core/team.hpp"
#include "covey/views.hpp"

namespace covey::density {

class Projection {
 public:
  /// Takes the axes that make a search for pairs within `radius` cheapest, which may be none.
  Projection(const DataView& points, double radius, std::optional<std::size_t> forced_axes, Team& team);

  std::size_t axes() const { return axes_; }

  /// Projects rows, into C order. Returns the greatest distance of one from the projection's origin, which
  /// `error` turns into a bound on how far any projected row is from where exact arithmetic would put it.
  double apply(const DataView& points, float* out, Team& team) const;
  double error(double distance) const;

 private:
  std::size_t axes_ = 0;
  std::vector<double> origin_;
  Buffer<double> panels_;
};

}  // namespace covey::density
