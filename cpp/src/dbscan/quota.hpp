#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

namespace covey::density {

/// `min_samples` and weights in fixed point, so that their sums do not depend on the order of the additions.
/// Whole weights are exact. Others are rounded up, so three thirds make one.
class Quota {
 public:
  explicit Quota(std::size_t min_samples)
      : min_samples_(static_cast<double>(min_samples)),
        scale_(std::ldexp(1.0, 47 - std::ilogb(min_samples_))) {}

  /// Below 2^48, so thousands of weights can be added without overflow.
  std::int64_t needed() const { return units(min_samples_); }

  /// At most `needed()`.
  std::int64_t units(double weight) const {
    const double scaled = std::min(weight, min_samples_) * scale_;
    const auto whole = static_cast<std::int64_t>(scaled);
    return whole + (static_cast<double>(whole) < scaled ? 1 : 0);
  }

 private:
  double min_samples_;
  double scale_;
};

}  // namespace covey::density
