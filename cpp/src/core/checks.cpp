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

// Whether the offsets of some rows rise within the matrix, and so do each row's columns.
template <class T, class Index>
bool are_well_formed(const CsrView<T, Index>& points, std::size_t first_row, std::size_t end_row) {
  using Bits = std::make_unsigned_t<Index>;
  Bits signs = 0;
  for (std::size_t i = first_row; i < end_row; ++i) {
    const Index begin = points.row_starts[i];
    const Index end = points.row_starts[i + 1];
    if (begin < 0 || end < begin || end > points.row_starts[points.rows]) return false;
    if (begin == end) continue;
    if (points.columns[begin] < 0 || static_cast<std::size_t>(points.columns[end - 1]) >= points.cols)
      return false;
    const Index* columns = points.columns + begin;
    for (std::size_t at = 1, count = static_cast<std::size_t>(end - begin); at < count; ++at) {
      const auto column = static_cast<Bits>(columns[at]);
      signs |= column | (column - static_cast<Bits>(columns[at - 1]) - 1);
    }
  }
  return signs >> (8 * sizeof signs - 1) == 0;
}

template <class T, class Index>
void check_sparse(const CsrView<T, Index>& points, Team& team) {
  const Index* starts = points.row_starts;
  const auto are_sound = [&](std::size_t begin, std::size_t end) {
    return are_well_formed(points, begin, end) &&
           all_usable(points.values + starts[begin], static_cast<std::size_t>(starts[end] - starts[begin]));
  };
  const std::size_t per_row =
      static_cast<std::size_t>(std::max<Index>(starts[points.rows], 0)) / (points.rows + 1);
  std::atomic<std::size_t> first_bad_block{points.rows};
  team.for_blocks({points.rows, rows_per_task(per_row + 16)},
                  [&](std::size_t begin, std::size_t end, std::size_t) {
                    if (!are_sound(begin, end)) lower_to(first_bad_block, begin);
                  });
  for (std::size_t i = first_bad_block; i < points.rows; ++i) {
    require(0 <= starts[i] && starts[i] <= starts[i + 1] && starts[i + 1] <= starts[points.rows],
            "The sparse matrix is malformed: its row offsets fall at row ", i, ".");
    require(are_well_formed(points, i, i + 1), "The sparse matrix is malformed: row ", i,
            " has columns that are unsorted, repeated or out of range.");
    for (Index at = starts[i]; at < starts[i + 1]; ++at) {
      if (is_usable(points.values[at])) continue;
      throw BadValue("Input X contains " + describe(points.values[at]), i,
                     static_cast<std::size_t>(points.columns[at]));
    }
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

void check_matrix_shape(const DataView& matrix, const char* name) {
  require(matrix.rows() > 0 && matrix.cols() > 0, name, " must have at least one row and one column.");
  require(points_at_memory(matrix), "The view of ", name, " has rows and columns, but a null pointer.");
}

void check_matrix(const DataView& matrix, const char* name) {
  check_matrix_shape(matrix, name);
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
