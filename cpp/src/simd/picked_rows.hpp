#pragma once

#include <cstddef>
#include <cstdint>

namespace covey::simd {

/// How kernels are handed rows: `count` contiguous rows, picked by number out of a larger matrix.
template <class T>
struct PickedRows {
  const T* data;
  std::ptrdiff_t stride;
  std::size_t cols;
  const std::uint32_t* picks;  ///< null picks the first `count` rows
  std::size_t count;
  const T* end;  ///< a whole vector may be loaded at a row's tail if it stops short of this
  /// Null, or a factor for each row of the matrix. Only kernels that say so apply it.
  const double* scales = nullptr;
};

/// Picks from a MatrixView whose rows are contiguous.
template <class View>
PickedRows<typename View::Value> pick(const View& view, const std::uint32_t* picks, std::size_t count) {
  const auto* last = view.row_stride > 0 ? view.row(view.rows - 1) : view.data;
  return {view.data, view.row_stride, view.cols, picks, count, last + view.cols};
}

template <class View>
PickedRows<typename View::Value> pick_all(const View& view) {
  return pick(view, nullptr, view.rows);
}

/// Picks from rows that were taken in order.
template <class T>
PickedRows<T> pick_from(PickedRows<T> rows, const std::uint32_t* picks, std::size_t count) {
  rows.picks = picks;
  rows.count = count;
  return rows;
}

/// `count` of the picked rows, from the `first` on.
template <class T>
PickedRows<T> part_of(PickedRows<T> rows, std::size_t first, std::size_t count) {
  if (rows.picks != nullptr) {
    rows.picks += first;
  } else {
    rows.data += static_cast<std::ptrdiff_t>(first) * rows.stride;
    if (rows.scales != nullptr) rows.scales += first;
  }
  rows.count = count;
  return rows;
}

}  // namespace covey::simd
