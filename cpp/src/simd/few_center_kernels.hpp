// The float32 screen for a model too small to fill the lanes: the rows fill them, and distances come from
// direct differences in the frame (see search/frame.hpp).
#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/screen_kernels.hpp"

namespace covey::simd {

/// Up to 256 centres in a frame, one after another, and the frame.
struct FewCenters {
  const float* values;
  std::size_t count;
  FrameView frame;
  float slack;  ///< how far off each distance may be, in the frame, before any arithmetic
};

/// Nearest centres with bounds on the distances in the frame. Each array has room for a whole number of
/// vectors.
struct BoundedLabels {
  std::int32_t* labels;
  float* upper;                ///< at least the distance to the nearest
  float* lower_others;         ///< at most the distance to the second nearest
  std::uint32_t* close_calls;  ///< has room for 8 more
};

template <class T>
struct FewCenterKernels {
  /// Returns how many rows it listed as close calls, whose labels may be wrong. A row that is not finite is
  /// one. It applies the rows' scales. Each scratch holds 2 kMaxLanes values a column.
  std::size_t (*nearest_with_bounds)(const PickedRows<T>& rows, const FewCenters& centers, T* scratch,
                                     float* framed_scratch, const BoundedLabels& out);
};

COVEY_DECLARE_KERNELS(FewCenterKernels<float>);
COVEY_DECLARE_KERNELS(FewCenterKernels<double>);

}  // namespace covey::simd
