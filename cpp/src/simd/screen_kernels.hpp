// The float32 screen: bounds on the distances from rows to their two nearest centres.
//
// Rows and centres are first moved into a frame (search/frame.hpp). There ‖x‖² + ‖c‖² − 2x·c, computed in
// float32, is within `error * (‖x‖² + ‖c‖²)` of the true squared distance. Both norms are shrunk by that
// share beforehand, so what the kernel computes is itself a lower bound.
//
// The coarse screen is the same with the dot product in 16-bit integers, which x86 multiplies twice as fast.
// Each vector is scaled to a length of kCoarseLength and rounded, and two columns share a 32-bit word.
//
// The direct screen squares the differences. That takes an addition more for each column, but it tells apart
// centres that lie close together, far from the frame's origin.
//
// The lengthwise screen is the float32 one for centres too few to fill a panel. Their columns fill the lanes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/dispatch.hpp"
#include "simd/picked_rows.hpp"

namespace covey::simd {

/// Squared norms beyond this could overflow in the screen, so it vouches for nothing about such rows.
constexpr float kLargestScreenNorm = 1e30F;
/// Covers underflow in a squared distance.
constexpr float kScreenUnderflow = 1e-30F;

/// The direct screen's error as a share of ‖x‖² + ‖c‖², which comes from rounding into the frame alone.
constexpr float kDirectError = 0x1p-29F;

/// Every coordinate fits 16 bits, and every dot product 32.
constexpr float kCoarseLength = 32700;

/// Whether 16-bit products are faster than float32's.
#ifdef COVEY_X86_64
constexpr bool kCoarseIsFaster = true;
#else
constexpr bool kCoarseIsFaster = false;
#endif
/// With more columns, rounding to 16 bits would leave too many close calls.
constexpr std::size_t kMostCoarseColumns = 8192;

/// Rows in the frame. Coarse rows hold their words in `values`.
struct FramedRows {
  float* values;
  float* norms;        ///< squared; room for a whole number of vectors
  std::size_t stride;  ///< the columns, rounded up to a whole number of vectors
};

/// Centres across the lanes. A panel is a vector of shrunk norms, a vector of factors that turn a coarse dot
/// product into −2x·c, and then a vector for each word: a column of −2c, or a coarse pair of columns.
constexpr std::size_t kPanelHeader = 2;

struct Panels {
  const float* values;
  std::size_t count;
  std::size_t words;
  float error;
};

/// One entry for each screened row, with room for a whole number of vectors. Distances are not squared.
struct Screened {
  std::int32_t* slot;   ///< the centre that looks nearest, counted from the first panel
  float* upper;         ///< at least the distance to it
  float* lower;         ///< at most the distance to any of the centres
  float* lower_others;  ///< at most the distance to any other of the centres
};

/// Addresses for the screen to fetch while it multiplies, so that the next rows need not be waited for.
struct Lookahead {
  std::uintptr_t next = 0;
  std::uintptr_t end = 0;
  std::size_t step = 0;
};

/// Both origins are padded to a whole number of vectors, and are equal if the rows are float32.
struct FrameView {
  const double* origin;
  const float* float_origin;
  double scale;
};

template <class T>
struct FrameKernels {
  /// Writes (row − origin) × scale, after applying the rows' own scales.
  void (*to_frame)(const PickedRows<T>& rows, const FrameView& frame, const FramedRows& out);
};

struct ScreenKernels {
  struct Precision {
    /// Lays up to `lanes` centres out as one panel.
    void (*pack_panel)(const FramedRows& centers, std::size_t count, std::size_t words, float error,
                       float* panel);
    void (*screen)(const FramedRows& rows, const std::uint32_t* picks, std::size_t count,
                   const Panels& panels, const Screened& out, Lookahead& ahead);
  };

  std::size_t lanes;
  Precision fine;
  Precision coarse;
  Precision direct;      ///< reads the panels of `fine`, with kDirectError
  Precision lengthwise;  ///< for up to 3/4 of a panel, with at least 4 kMaxLanes columns
  /// Rounds framed rows, which must be followed by a vector's worth of readable memory, to coarse ones.
  void (*coarsen)(const FramedRows& rows, std::size_t count, std::size_t cols, const FramedRows& out);
};

COVEY_DECLARE_KERNELS(FrameKernels<float>);
COVEY_DECLARE_KERNELS(FrameKernels<double>);
COVEY_DECLARE_KERNELS(ScreenKernels);

}  // namespace covey::simd
