// The rows as a search for centres sees them: dense or sparse, and scaled to unit length under cosine without
// a normalised copy.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/buffer.hpp"
#include "core/rows.hpp"
#include "core/team.hpp"
#include "covey/centers.hpp"
#include "covey/views.hpp"
#include "simd/picked_rows.hpp"

namespace covey {

/// The share by which a float64 squared distance can differ from the reference, if it is summed in another
/// order.
inline double summation_error(std::size_t cols) { return static_cast<double>(cols + 8) * 0x1p-50; }

/// The most that another such distance can be, and still not surely be the greater.
inline double within_rounding_of(double square, std::size_t cols) {
  return square * (1 + summation_error(cols)) + 1e-300;
}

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
  /// The row of `data` that it is.
  std::size_t source_of(std::size_t row) const { return subset.empty() ? row : subset[row]; }
  double scale(std::size_t row) const { return scales != nullptr ? scales[row] : 1.0; }

  /// Rows `begin` to `end`, made dense, in place if they are contiguous rows of T.
  template <class T>
  simd::PickedRows<T> block(std::size_t begin, std::size_t end, Buffer<T>& scratch) const;

  /// The same, for data that has such rows.
  template <class T>
  simd::PickedRows<T> in_place(std::size_t begin, std::size_t end) const {
    Buffer<T> unused;
    return block(begin, end, unused);
  }

  /// For sparse data.
  void read(std::size_t row, SparseRow& out) const;

  /// The listed rows, scaled and dense.
  Matrix<double> take(const std::vector<std::size_t>& listed) const;

  /// Tasks for a pass in which a dense row costs `cost`. Their shape does not depend on the layout.
  Blocks blocks(std::size_t cost) const {
    return {rows(), round_up(std::max(rows_per_task(cost), std::min(rows_in_run(cols()), rows() / 8)), 16)};
  }

  /// The values that a row stores on average: what reading one costs.
  std::size_t values_per_row() const;
};

/// Hands out one small block of dense rows after another. Rows that are not contiguous are copied in longer
/// runs.
template <class T>
class RowReader {
 public:
  /// As `Points::block`, for the same points each time. Rows up to `limit` may be copied for later calls.
  simd::PickedRows<T> read(const Points& points, std::size_t begin, std::size_t end, std::size_t limit);

 private:
  Buffer<T> copied_;
  simd::PickedRows<T> run_{};
  std::size_t first_ = 0;
};

/// Rows that were taken in order, as a matrix.
template <class T>
MatrixView<T> view_of(const simd::PickedRows<T>& rows) {
  return {rows.data, rows.count, rows.cols, rows.stride};
}

/// A block of dense rows, of which only a few may be needed. Rows that are not contiguous are copied on
/// demand.
template <class T>
class LazyBlock {
 public:
  LazyBlock(const Points& points, std::size_t begin, std::size_t end, Buffer<T>& scratch)
      : points_(points), begin_(begin), end_(end), scratch_(scratch) {}

  const simd::PickedRows<T>& whole();
  /// The same, but only the listed rows, counted from the block's first, are sure to hold their values.
  simd::PickedRows<T> with(const std::uint32_t* listed, std::size_t count);

 private:
  const Points& points_;
  std::size_t begin_;
  std::size_t end_;
  Buffer<T>& scratch_;
  simd::PickedRows<T> whole_{};
};

/// Points that own their scales.
class ScaledPoints : public Points {
 public:
  /// Under cosine the scales are one over each row's length: that checks the values, and refuses a zero row.
  ScaledPoints(const DataView& rows, CenterMetric metric, Team& team);
  ScaledPoints(const ScaledPoints&) = delete;
  ScaledPoints& operator=(const ScaledPoints&) = delete;

 private:
  Buffer<double> storage_;
};

/// Refuses centres of another width than the points.
void check_same_columns(const DataView& points, const DataView& centers);

/// Scales a vector to unit length. Returns false, and leaves it, if it is zero.
bool normalise(double* values, std::size_t count);

}  // namespace covey
