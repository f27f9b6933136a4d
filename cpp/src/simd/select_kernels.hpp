// Comparing many values with a limit, and selecting the least of them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/dispatch.hpp"

namespace covey::simd {

template <class T>
struct LimitKernels {
  /// Writes a word for every 32 values, with a bit for each that is at most `limit` or, unless that is null,
  /// at most its own entry of `limits`.
  void (*at_most)(const T* values, std::size_t count, T limit, const T* limits, std::uint32_t* words);
};

/// No value is NaN.
struct SelectKernels {
  /// The value that would be at `place` if they were sorted. `scratch` has room for kMaxLanes more than them.
  double (*nth)(const double* values, std::size_t count, std::size_t place, double* scratch);
  /// Keeps those below `limit` at the front, in their order, and returns how many there are.
  std::size_t (*keep_below)(double* values, std::size_t count, double limit);
};

COVEY_DECLARE_KERNELS(LimitKernels<float>);
COVEY_DECLARE_KERNELS(LimitKernels<double>);
COVEY_DECLARE_KERNELS(SelectKernels);

}  // namespace covey::simd
