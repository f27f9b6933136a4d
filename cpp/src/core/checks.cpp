#include "core/checks.hpp"

#include <atomic>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <string>
#include <type_traits>
#include <utility>

#include "core/atomics.hpp"
#include "core/floats.hpp"
#include "core/rows.hpp"
#include "covey/errors.hpp"

namespace covey {
namespace {

bool is_usable(double value) { return std::abs(value) <= kLargestValue; }

std::string describe(double value) {
  if (std::isnan(value)) return "NaN";
  return std::isinf(value) ? "infinity" : "a value too large to square and sum (beyond 1e135)";
}

bool points_at_memory(const DataView& data) {
  if (data.is_sparse()) return data.visit_sparse([](const auto& view) { return view.row_starts != nullptr; });
  return data.visit([](const auto& view) { return view.data != nullptr; });
}

// Magnitudes order as their bits do, NaN last, and integer arithmetic vectorises on any processor.
template <class T>
bool all_usable(const T* values, std::size_t count, std::ptrdiff_t stride = 1) {
  using Bits = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
  const auto magnitude = [](T value) { return bit_cast<Bits>(value) & std::numeric_limits<Bits>::max(); };
  const Bits limit =
      magnitude(static_cast<T>(std::min<double>(kLargestValue, std::numeric_limits<T>::max())));
  Bits signs = 0;
  if (stride == 1) {
    for (std::size_t i = 0; i < count; ++i) signs |= limit - magnitude(values[i]);
  } else {
    for (std::size_t i = 0; i < count; ++i, values += stride) signs |= limit - magnitude(*values);
  }
  return signs >= 0;
}

template <class T>
bool all_usable(const MatrixView<T>& block) {
  if (block.has_contiguous_rows() && block.row_stride == static_cast<std::ptrdiff_t>(block.cols)) {
    return all_usable(block.data, block.rows * block.cols);
  }
  const bool by_column = std::abs(block.row_stride) < std::abs(block.col_stride);
  const MatrixView<T> lines =
      by_column ? MatrixView<T>{block.data, block.cols, block.rows, block.col_stride, block.row_stride}
                : block;
  for (std::size_t i = 0; i < lines.rows; ++i) {
    if (!all_usable(lines.row(i), lines.cols, lines.col_stride)) return false;
  }
  return true;
}

// The row and the column of the first one from row `begin` on.
template <class T>
std::pair<std::size_t, std::size_t> first_bad_value(const MatrixView<T>& matrix, std::size_t begin) {
  std::size_t at = begin * matrix.cols;
  while (at + 1 < matrix.rows * matrix.cols && is_usable(matrix(at / matrix.cols, at % matrix.cols))) ++at;
  return {at / matrix.cols, at % matrix.cols};
}

template <class T>
void check_dense(const MatrixView<T>& points, Team& team) {
  std::atomic<std::size_t> first_bad_block{points.rows};
  team.for_blocks({points.rows, round_up(rows_per_task(points.cols), 16)},
                  [&](std::size_t begin, std::size_t end, std::size_t) {
                    if (!all_usable(points.slice(begin, end))) lower_to(first_bad_block, begin);
                  });
  if (first_bad_block == points.rows) return;
  const auto [row, column] = first_bad_value(points, first_bad_block);
  throw BadValue("Input X contains " + describe(points(row, column)), row, column);
}

template <class T, class Index>
void check_sparse(const CsrView<T, Index>& points, Team& team) {
  for (std::size_t i = 0; i < points.rows; ++i) {
    const Index begin = points.row_starts[i];
    const Index end = points.row_starts[i + 1];
    require(0 <= begin && begin <= end && end <= points.row_starts[points.rows],
            "The sparse matrix is malformed: its row offsets fall at row ", i, ".");
    Index previous = -1;
    for (Index at = begin; at < end; previous = points.columns[at++]) {
      const auto column = static_cast<std::size_t>(points.columns[at]);
      require(points.columns[at] > previous && column < points.cols, "The sparse matrix is malformed: row ",
              i, " has columns that are unsorted, repeated or out of range.");
      if (!is_usable(points.values[at])) {
        throw BadValue("Input X contains " + describe(points.values[at]), i, column);
      }
    }
    if (i % 1024 == 0) team.poll();
  }
}

}  // namespace

void check_finite_and_not_negative(const char* name, double value) {
  require(value >= 0 && std::isfinite(value), "The '", name,
          "' parameter must be finite and at least 0. Got ", value, " instead.");
}

void check_shape(const DataView& points) {
  require(points.rows() > 0, "Found array with 0 sample(s) (shape=(0, ", points.cols(),
          ")) while a minimum of 1 is required.");
  require(points.cols() > 0, "Found array with 0 feature(s) (shape=(", points.rows(),
          ", 0)) while a minimum of 1 is required.");
  require(points_at_memory(points), "The view of X has rows and columns, but a null pointer.");
}

void check_values(const DataView& points, Team& team) {
  if (points.is_sparse()) return points.visit_sparse([&](const auto& view) { check_sparse(view, team); });
  points.visit([&](const auto& view) { check_dense(view, team); });
}

void check_points(const DataView& points, Team& team) {
  check_shape(points);
  check_values(points, team);
}

void check_matrix(const DataView& matrix, const char* name) {
  require(matrix.rows() > 0 && matrix.cols() > 0, name, " must have at least one row and one column.");
  require(points_at_memory(matrix), "The view of ", name, " has rows and columns, but a null pointer.");
  matrix.visit([&](const auto& view) {
    if (all_usable(view)) return;
    const auto [row, column] = first_bad_value(view, 0);
    refuse(name, " contains ", describe(view(row, column)), " at row ", row, ", column ", column, ".");
  });
}

Matrix<double> checked_copy(const DataView& matrix, const char* name) {
  check_matrix(matrix, name);
  Matrix<double> copy(matrix.rows(), matrix.cols());
  copy_rows(matrix, 0, copy.rows, copy.values.data());
  return copy;
}

}  // namespace covey
