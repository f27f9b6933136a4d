// Distances to the points of a panel, and bounds on the distances to boxes, under every measure.
#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/dispatch.hpp"
#include "simd/gauge.hpp"
#include "simd/reach_kernels.hpp"

namespace covey::simd {

/// The reduced distances from some points of one panel to all those of another.
struct PanelPairs {
  alignas(64) double reduced[kPanelRows][kPanelRows];
  std::uint32_t within[kPanelRows];  ///< for each point, the others that are within its limit
};

/// Under l2, l1 and linf a distance has the reference's bits. A box is its lower corner and then its upper.
struct MeasureKernels {
  /// From each of `count` rows in C order to each point of a panel. Row i's go to `out + i * stride`.
  void (*from_rows)(const Gauge& gauge, const double* rows, std::size_t count, const double* panel,
                    double* out, std::size_t stride);

  /// From the given `rows` of one panel to the given `lanes` of another. Returns the rows that have some
  /// within their `limits`.
  std::uint32_t (*from_panel)(const Gauge& gauge, const double* from, std::uint32_t rows,
                              const double* limits, const double* to, std::uint32_t lanes, PanelPairs& out);

  /// Writes a lower bound from each point of a panel to a box.
  void (*to_box)(const Gauge& gauge, const double* panel, const double* box, double* bounds);

  /// For a ball whose `gauge` is set. No box is ever wholly in reach, and every point reaches itself.
  ReachKernels<double>::ForNorm reach;
};

COVEY_DECLARE_KERNELS(MeasureKernels);

}  // namespace covey::simd
