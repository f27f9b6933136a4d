// Floating-point values, and their bits. Not for kernel files (see simd/lanes.hpp).
#pragma once

#include <cstring>
#include <limits>

namespace covey {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// As in C++20.
template <class To, class From>
To bit_cast(From value) {
  static_assert(sizeof(To) == sizeof(From));
  To same;
  std::memcpy(&same, &value, sizeof same);
  return same;
}

}  // namespace covey
