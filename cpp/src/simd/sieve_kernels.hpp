// Squared distances between panels of 16-bit coordinates, in exact integer arithmetic.
#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/dispatch.hpp"
#include "simd/reach_kernels.hpp"

namespace covey::simd {

/// No coarse point is much longer than this, so that a squared distance fits 31 bits.
constexpr float kSieveRadius = 22900;

/// A coarse panel is a word for each point's squared length, and then one for each pair of its columns.
/// Both functions are null where the processor cannot multiply such pairs quickly.
struct SieveKernels {
  /// Moves a panel's points by `-origin`, scales them, pulls those beyond kSieveRadius in to it, and rounds.
  void (*coarsen)(const float* panel, std::size_t cols, const float* origin, float scale, std::int32_t* out);
  /// Like the scan of ReachKernels. It doubts any point that was pulled in.
  void (*scan)(const Ball<std::int32_t>& ball, const std::int32_t* from, std::uint32_t rows,
               const std::int32_t* to, std::uint32_t lanes, Scan& out);
};

COVEY_DECLARE_KERNELS(SieveKernels);

}  // namespace covey::simd
