// The float32 screen: bounds on the distances from rows to their two nearest centres.
//
// Rows and centres are first moved into a frame (search/frame.hpp). There ‖x‖² + ‖c‖² − 2x·c, computed in
// float32, is within `error * (‖x‖² + ‖c‖²)` of the true squared distance. Both norms are shrunk by that
// share beforehand, so what the kernel computes is itself a lower bound.
//
// The coarse screen is the same with the dot product in 16-bit integers, which x86 multiplies twice as fast.
// Each vector is scaled to a length of kCoarseLength and rounded, and two columns share a 32-bit word.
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

/// Every coordinate fits 16 bits, and every dot product 32.
constexpr float kCoarseLength = 32700;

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
                   const Panels& panels, const Screened& out);
  };

  std::size_t lanes;
  Precision fine;
  Precision coarse;  ///< null where the processor gains nothing by it
  /// Rounds framed rows, which must be followed by a vector's worth of readable memory, to coarse ones.
  void (*coarsen)(const FramedRows& rows, std::size_t count, std::size_t cols, const FramedRows& out);
};

COVEY_DECLARE_KERNELS(FrameKernels<float>);
COVEY_DECLARE_KERNELS(FrameKernels<double>);
COVEY_DECLARE_KERNELS(ScreenKernels);

}  // namespace covey::simd
