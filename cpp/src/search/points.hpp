// The rows as a search for centres sees them: dense or sparse, and scaled to unit length under cosine without
// a normalised copy.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/buffer.hpp"
#include "core/rows.hpp"
#include "core/team.hpp"
#include "covey/views.hpp"
#include "simd/picked_rows.hpp"

namespace covey {

/// The stored values of one sparse row, in float64.
struct SparseRow {
  Buffer<std::size_t> columns;
  Buffer<double> values;
};

struct Points {
  DataView data;
  /// Null, or a factor for each of the points' rows.
  const double* scales = nullptr;
  /// For sparse data: empty, or the rows of `data` that the points consist of.
  Span<std::size_t> subset = {};

  std::size_t rows() const { return subset.empty() ? data.rows() : subset.size(); }
  std::size_t cols() const { return data.cols(); }
  double scale(std::size_t row) const { return scales != nullptr ? scales[row] : 1.0; }

  /// Dense rows `begin` to `end`, in place if they are contiguous rows of T.
  template <class T>
  simd::PickedRows<T> block(std::size_t begin, std::size_t end, Buffer<T>& scratch) const {
    simd::PickedRows<T> picked = simd::pick_all(contiguous_rows(data, begin, end, scratch));
    picked.scales = scales != nullptr ? scales + begin : nullptr;
    return picked;
  }

  /// For sparse data.
  void read(std::size_t row, SparseRow& out) const;

  /// The listed rows, scaled and dense.
  Matrix<double> take(const std::vector<std::size_t>& listed) const;

  /// The values that a row stores on average: what reading one costs.
  std::size_t values_per_row() const;
};

/// One over each row's length. Checks the values, and refuses a zero row.
Buffer<double> unit_scales(const DataView& data, Team& team);

/// Scales a vector to unit length. Returns false, and leaves it, if it is zero.
bool normalise(double* values, std::size_t count);

}  // namespace covey
