// Which points of one panel lie within a radius of which points of another, as bit masks.
#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/dispatch.hpp"
#include "simd/gauge.hpp"
#include "simd/pair_kernels.hpp"

namespace covey::simd {

/// A reduced distance up to `inner` is surely within the radius, and one above `outer` surely is not.
template <class T>
struct Ball {
  std::size_t cols;
  T inner;
  T outer;
  Gauge gauge = {};  ///< only for MeasureKernels
};

/// The pairs that may be within the radius. Each set bit of `rows` has one entry in the arrays, in order.
struct Scan {
  std::uint32_t rows;
  bool has_doubts;
  std::uint32_t masks[kPanelRows + 1];
  std::uint32_t doubts[kPanelRows + 1];  ///< the bits of each mask that are above `inner`
};

/// A box is its lower corner and then its upper; a panel of boxes is a panel of each.
template <class T>
struct ReachKernels {
  struct ForNorm {
    /// The points of a panel that may be within the radius of a box.
    std::uint32_t (*near_box)(const Ball<T>& ball, const T* panel, const T* box);
    /// Compares the given `rows` of one panel with the given `lanes` of another, whose `box` may be null.
    void (*scan)(const Ball<T>& ball, const T* from, std::uint32_t rows, const T* to, std::uint32_t lanes,
                 const T* box, Scan& out);
    /// For each of the first `count` boxes of a panel, the boxes of another that are partly and wholly in
    /// reach.
    void (*compare_boxes)(const Ball<T>& ball, const T* from, std::size_t count, const T* to,
                          std::uint32_t* near, std::uint32_t* whole);
  };

  ForNorm by_norm[3];
  /// The squared distance in float64, summed in any order, from a row of T to one of float or of double.
  double (*squared_to_float)(const T* a, const float* b, std::size_t cols);
  double (*squared_to_double)(const T* a, const double* b, std::size_t cols);
};

/// `missing` holds the neighbours that each point of a panel still lacks. Each returns those that lack some.
struct TallyKernels {
  /// Takes the set bits of each mask off its own row.
  std::uint32_t (*take_by_row)(std::uint32_t rows, const std::uint32_t* masks, std::int32_t* missing);
  /// Takes `common` off every point, and 1 for each mask that has its bit.
  std::uint32_t (*take_by_lane)(std::uint32_t rows, const std::uint32_t* masks, std::int32_t common,
                                std::int32_t* missing);
};

COVEY_DECLARE_KERNELS(ReachKernels<float>);
COVEY_DECLARE_KERNELS(ReachKernels<double>);
COVEY_DECLARE_KERNELS(TallyKernels);

}  // namespace covey::simd
