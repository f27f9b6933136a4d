// Float64 distances from long rows to many points, as ‖x‖² + ‖c‖² − 2x·c about an origin amid the points.
// That is half the arithmetic of direct differences. A pair whose terms cancel is measured again.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/buffer.hpp"
#include "core/team.hpp"
#include "covey/metric.hpp"
#include "covey/views.hpp"
#include "simd/picked_rows.hpp"

namespace covey {

class ExpandedDistances {
 public:
  struct Scratch {
    Buffer<double> moved, norms, squares;
    Buffer<std::uint32_t> rows;
    Buffer<std::int32_t> points;
  };

  /// Beyond the most columns, a block of rows would take too much memory, and too long between polls.
  static bool pay(std::size_t rows, std::size_t points, std::size_t cols) {
    return rows >= 64 && points >= 24 && cols >= 96 && cols <= 16384;
  }
  /// So many rows stay in the second-level cache, and share each fetch of the points.
  static constexpr std::size_t kBlockRows = 96;

  /// The points are in C order, and must stay where they are.
  ExpandedDistances(const MatrixView<double>& points, Team& team);

  /// Writes the squared distances from each row to the points in `to`, which begins at a panel. Row i's go to
  /// `out + i * stride`. Returns false if a row may hold a bad value.
  bool write_squares(const simd::PickedRows<double>& rows, RowRange to, double* out, std::size_t stride,
                     Scratch& scratch, Team& team) const;

 private:
  // Fills `scratch.moved` and `scratch.norms`.
  MatrixView<double> move(const simd::PickedRows<double>& rows, Scratch& scratch) const;

  MatrixView<double> points_;
  std::vector<double> origin_;
  Buffer<double> panels_;
  Buffer<double> norms_;
};

}  // namespace covey
