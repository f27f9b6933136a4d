// Distances from long rows to many points, as ‖x‖² + ‖c‖² − 2x·c about an origin amid the points. That is
// half the arithmetic of direct differences. A pair whose terms cancel is measured again, in float64.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/buffer.hpp"
#include "core/team.hpp"
#include "covey/metric.hpp"
#include "covey/views.hpp"
#include "simd/expanded_kernels.hpp"

namespace covey {

/// Computes in T, which must hold the points' values.
template <class T>
class ExpandedDistances {
 public:
  struct Scratch {
    Buffer<T> panels;
    Buffer<double> squares;
    Buffer<std::uint32_t> rows;
    Buffer<std::int32_t> points;
    std::size_t measured_again = 0;  ///< how many pairs, so far
  };

  /// Beyond the most columns, a block of rows would take too much memory, and too long between polls.
  static bool can_take(std::size_t cols) { return cols >= simd::kMaxLanes && cols <= 16384; }
  /// So many rows stay in the second-level cache, and share each fetch of the points.
  static constexpr std::size_t kBlockRows = 96;

  /// The points are in C order, and must stay where they are.
  ExpandedDistances(const MatrixView<double>& points, simd::Wanted wanted, Team& team);

  /// From each of a block of rows, taken in order, to every point. Returns false if a row may hold a bad
  /// value, or if something is too large for T.
  bool write(const simd::PickedRows<T>& rows, T* out, Scratch& scratch, Team& team) const;

  /// From each of a block of the points to those in `to` that come after it. `to` begins at a multiple of
  /// simd::kMaxLanes. The rows of `out` are `stride` apart, and its other entries may be overwritten.
  void write_later(RowRange from, RowRange to, T* out, std::size_t stride, Scratch& scratch,
                   Team& team) const;

 private:
  template <class Row>
  void fill(const simd::PickedRows<Row>& rows, simd::Expansion<T> job, Scratch& scratch, Team& team) const;
  simd::Expansion<T> job_for(const T* left, RowRange from, RowRange to, T* out, std::size_t stride) const;

  const simd::ExpandedKernels<T>& kernels_ = simd::kernels<simd::ExpandedKernels<T>>();
  MatrixView<double> points_;
  simd::Wanted wanted_;
  std::vector<T> origin_;
  Buffer<T> panels_;
  bool in_range_;
};

}  // namespace covey
