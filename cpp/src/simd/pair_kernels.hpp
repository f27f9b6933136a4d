// Distances between rows and panels: groups of `kPanelRows` points stored column after column.
#pragma once

#include <cstddef>

#include "simd/dispatch.hpp"
#include "simd/norm.hpp"
#include "simd/screen_kernels.hpp"

namespace covey::simd {

/// A KD-tree's leaf is one panel.
constexpr std::size_t kPanelRows = 32;

struct PairKernels {
  /// Writes the reduced distance from each of `count` rows in C order to each point of a panel.
  /// Row i's go to `out + i * stride`.
  using Reduced = void (*)(const double* rows, std::size_t count, std::size_t cols, const double* panel,
                           double* out, std::size_t stride);

  Reduced exact[3];  ///< indexed by Norm; the reference's bits
  Reduced fused_l2;  ///< faster, and the same but for rounding
  Reduced dots;      ///< dot products instead

  /// Writes the screen's lower bound on the squared distance from each of `count` rows to each point of
  /// `panels`, which are the screen's, one vector wide.
  void (*screen)(const FramedRows& rows, std::size_t count, const Panels& panels, float* out,
                 std::size_t stride);
};

COVEY_DECLARE_KERNELS(PairKernels);

}  // namespace covey::simd
