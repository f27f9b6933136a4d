// Reading rows out of a view of any layout, and the distance that every decision is held to.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <type_traits>
#include <vector>

#include "core/buffer.hpp"
#include "core/team.hpp"
#include "covey/views.hpp"

namespace covey {

/// The reference squared distance: float64 differences, squared and summed in column order without FMA.
/// Not for kernel files (see simd/lanes.hpp).
template <class A, class B>
double squared_distance(const A* a, const B* b, std::size_t cols) {
  double sum = 0;
  for (std::size_t j = 0; j < cols; ++j) {
    const double difference = static_cast<double>(a[j]) - static_cast<double>(b[j]);
    sum += difference * difference;
  }
  return sum;
}

/// How many rows to read at once from a frame or from Fortran order. Each column lies on a page of its own,
/// and finding a page can cost as much as reading a kilobyte, above all in a virtual machine.
constexpr std::size_t rows_in_run(std::size_t cols) {
  return std::clamp<std::size_t>((std::size_t{1} << 18) / cols, 1, 256);
}

/// Writes rows `begin` to `end` in C order, as float or double. Sparse rows, once checked, come out dense.
template <class Out>
void copy_rows(const DataView& points, std::size_t begin, std::size_t end, Out* out);

/// Writes the listed rows in C order.
template <class T, class Index>
void gather_rows(const MatrixView<T>& view, const Index* rows, std::size_t count, T* out) {
  if (view.has_contiguous_rows()) {
    for (std::size_t i = 0; i < count; ++i, out += view.cols) {
      const T* row = view.row(rows[i]);
      if (view.cols > 16) {
        std::copy_n(row, view.cols, out);
      } else {  // not worth a call
        for (std::size_t j = 0; j < view.cols; ++j) out[j] = row[j];
      }
    }
    return;
  }
  // A band of columns at a time, so that both the lines read and the lines written are used whole.
  constexpr std::size_t kBand = 8;
  std::size_t first = 0;
  for (; first + kBand <= view.cols; first += kBand) {
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t j = first; j < first + kBand; ++j) out[i * view.cols + j] = view(rows[i], j);
    }
  }
  for (std::size_t j = first; j < view.cols; ++j) {
    for (std::size_t i = 0; i < count; ++i) out[i * view.cols + j] = view(rows[i], j);
  }
}

/// The listed rows as a float64 matrix.
Matrix<double> take_rows(const DataView& points, const std::vector<std::size_t>& rows);

/// Rows `begin` to `end` as contiguous rows of T: in place where they already are, else copied to `scratch`.
template <class T>
MatrixView<T> contiguous_rows(const DataView& points, std::size_t begin, std::size_t end, Buffer<T>& scratch);

inline bool has_contiguous_rows(const DataView& points) {
  return !points.is_sparse() && points.visit([](const auto& view) { return view.has_contiguous_rows(); });
}

/// The points, if they are dense and hold T.
template <class T>
std::optional<MatrixView<T>> view_as(const DataView& points) {
  if (points.is_sparse()) return std::nullopt;
  return points.visit([](const auto& view) -> std::optional<MatrixView<T>> {
    if constexpr (std::is_same_v<decltype(view), const MatrixView<T>&>) return view;
    return std::nullopt;
  });
}

/// Calls `body` with a zero of the points' value type, float or double.
template <class Body>
decltype(auto) with_value_type(const DataView& points, const Body& body) {
  return points.is_float32() ? body(0.0F) : body(0.0);
}

}  // namespace covey
