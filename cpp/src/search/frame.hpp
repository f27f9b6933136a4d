// Coordinates in which float32 is accurate: an origin amid the data, and a power of two that brings their
// spread near 1. A poor frame costs only time, because it widens the screen's error bound.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include "core/buffer.hpp"
#include "covey/views.hpp"
#include "simd/screen_kernels.hpp"

namespace covey {

/// The rows from `first` on.
inline simd::FramedRows rows_from(const simd::FramedRows& rows, std::size_t first) {
  return {rows.values + first * rows.stride, rows.norms + first, rows.stride};
}

/// Storage for rows in a frame.
class FramedBuffer {
 public:
  simd::FramedRows reserve(std::size_t rows, std::size_t stride);

 private:
  Buffer<float> values_;
  Buffer<float> norms_;
};

class Frame {
 public:
  /// Fits the frame to a few rows of `sample`. Set `serves_float32` if float32 rows will be moved into it.
  /// Those rows' middle is the origin, unless one is given.
  Frame(const DataView& sample, bool serves_float32, std::vector<double> middle = {});

  /// The rows that a frame looks at, out of so many.
  static std::vector<std::size_t> sample_rows(std::size_t rows);

  /// The same frame for rows that have had the origin subtracted already.
  Frame without_origin() const;

  const double* origin() const { return origin_.data(); }
  double scale() const { return scale_; }
  simd::FrameView view() const { return {origin_.data(), float_origin_.data(), scale_}; }
  /// The length of a row in the frame: a whole number of vectors.
  std::size_t stride() const { return origin_.size(); }

  /// A float32 squared distance by expanded squares is off by at most this share of ‖x‖² + ‖c‖².
  float error() const { return error_; }

  /// The same if the dot product is summed on its own, so that its running sum is at most ‖x‖‖c‖.
  float separate_dot_error() const { return error_ * 0.55F + 16 * 0x1p-24F; }

  /// The same for coarse rows, where rounding moves each vector by up to half a unit in every column.
  float coarse_error() const { return separate_dot_error() + coarse_rounding(); }
  /// That rounding's part, which is also a share of the smaller 2‖x‖‖c‖.
  float coarse_rounding() const { return 1.02F * std::sqrt(static_cast<float>(cols_)) / simd::kCoarseLength; }

  /// False when there are so many columns that the error bound says nothing.
  bool is_usable() const { return error_ < 0.01F; }

  /// It writes a whole number of vectors of norms.
  template <class T>
  simd::FramedRows move_in(const simd::PickedRows<T>& rows, const simd::FramedRows& out) const {
    simd::kernels<simd::FrameKernels<T>>().to_frame(rows, view(), out);
    return out;
  }

  template <class T>
  simd::FramedRows move_in(const simd::PickedRows<T>& rows, FramedBuffer& buffer) const {
    return move_in(rows, buffer.reserve(rows.count, stride()));
  }

  /// Moves rows in and rounds them, a few at a time, so that their float32 form stays in the first-level
  /// cache.
  template <class T>
  simd::FramedRows coarsen(const simd::PickedRows<T>& rows, FramedBuffer& scratch,
                           const simd::FramedRows& out) const {
    for (std::size_t first = 0; first < rows.count; first += simd::kMaxLanes) {
      const simd::PickedRows<T> part =
          simd::part_of(rows, first, std::min(simd::kMaxLanes, rows.count - first));
      simd::kernels<simd::ScreenKernels>().coarsen(move_in(part, scratch), part.count, cols_,
                                                   rows_from(out, first));
    }
    return out;
  }

  /// A float32 at least, or at most, the distance in the frame whose square outside it is `squared`.
  float upper_bound(double squared) const;
  float lower_bound(double squared) const;

 private:
  std::size_t cols_;
  std::vector<double> origin_;  // padded to a whole number of vectors
  std::vector<float> float_origin_;
  double scale_ = 1;
  float error_;
};

}  // namespace covey
