// Float64 distances from long rows to many centres, as ‖x‖² + ‖c‖² − 2x·c about an origin amid the centres.
// That is half the arithmetic of direct differences. A pair whose terms cancel is measured again.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/buffer.hpp"
#include "core/team.hpp"
#include "covey/views.hpp"
#include "simd/picked_rows.hpp"

namespace covey {

class ExpandedDistances {
 public:
  struct Scratch {
    Buffer<double> moved, norms, squares;
    Buffer<std::uint32_t> rows;
    Buffer<std::int32_t> centers;
  };

  static bool pay(std::size_t rows, std::size_t centers, std::size_t cols) {
    return rows >= 128 && centers >= 24 && cols >= 128;
  }
  /// So many rows stay in the second-level cache, and share each fetch of the centres.
  static constexpr std::size_t kBlockRows = 64;

  /// The centres must outlive it.
  ExpandedDistances(const Matrix<double>& centers, Team& team);

  /// Writes distances, or half their squares, as `CenterKernels::distances` does. Returns false, and leaves
  /// the work to that kernel, if a row may hold a bad value or if too many pairs cancel.
  bool write(const simd::PickedRows<double>& rows, bool half_squares, double* out, Scratch& scratch,
             Team& team) const;

 private:
  // Fills `scratch.moved` and `scratch.norms`.
  MatrixView<double> move(const simd::PickedRows<double>& rows, Scratch& scratch) const;

  const Matrix<double>& centers_;
  std::vector<double> origin_;
  Buffer<double> panels_;
  Buffer<double> norms_;
};

}  // namespace covey
