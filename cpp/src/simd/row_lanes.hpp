// Lays contiguous rows out across the lanes. Like lanes.hpp, only for kernel files.
#pragma once

#include "simd/lanes.hpp"

namespace covey::simd {
namespace {

template <class From, class To>
void transpose_rows(const PickedRows<From>& rows, size_t first, size_t count, To* out, size_t out_stride) {
  constexpr size_t width = kLanes<To>;
  const size_t cols = rows.cols;
  size_t i = 0;
  for (; i + width <= count; i += width) {
    const From* row[width];
    const From* highest = row_at(rows, first + i);
    for (size_t lane = 0; lane < width; ++lane)
      highest = greater(highest, row[lane] = row_at(rows, first + i + lane));
    // The last few columns take a whole square too, if there is memory to read past them.
    const bool may_overrun = rows.end - highest >= static_cast<std::ptrdiff_t>(cols + width);
    size_t j = 0;
    for (; j + (may_overrun ? lesser<size_t>(width, 2) : width) <= cols; j += width) {
      Vec<To> square[width];
      COVEY_UNROLL
      for (size_t lane = 0; lane < width; ++lane) square[lane] = load_as<To>(row[lane] + j);
      transpose(square);
      COVEY_UNROLL
      for (size_t lane = 0; lane < width; ++lane) {
        if (j + lane < cols) square[lane].store_unaligned(out + (j + lane) * out_stride + i);
      }
    }
    for (; j < cols; ++j) {
      for (size_t lane = 0; lane < width; ++lane) out[j * out_stride + i + lane] = row[lane][j];
    }
  }
  for (; i < count; ++i) {
    const From* row = row_at(rows, first + i);
    for (size_t j = 0; j < cols; ++j) out[j * out_stride + i] = row[j];
  }
}

// Whether the rows are one run of values, and so short that a few shuffles take a vector of them apart.
template <class T>
bool is_short_run(const PickedRows<T>& rows) {
  return rows.picks == nullptr && rows.cols <= 4 && rows.stride == static_cast<std::ptrdiff_t>(rows.cols);
}

// Rows that are read side by side defeat the processor's own fetching.
template <class T>
COVEY_INLINE void fetch_rows(const PickedRows<T>& rows, size_t first, size_t count) {
  if (is_short_run(rows)) return;
  for (size_t i = first; i < lesser(first + count, rows.count); ++i) {
    for (size_t j = 0; j < lesser<size_t>(rows.cols, 512 / sizeof(T)); j += 64 / sizeof(T))
      prefetch(row_at(rows, i) + j);
  }
}

template <size_t Height, size_t Cols, class From, class To>
COVEY_INLINE void spread_run(const From* __restrict values, To* __restrict lanes) {
  for (size_t i = 0; i < Height; ++i) {
    for (size_t j = 0; j < Cols; ++j) lanes[j * Height + i] = values[i * Cols + j];
  }
}

// Lays up to `Height` rows out across the lanes; spare lanes are zero.
template <size_t Height, class From, class To>
void spread(const PickedRows<From>& rows, size_t first, To* lanes) {
  const size_t count = lesser(Height, rows.count - first);
  if (count < Height) {
    for (size_t i = 0; i < rows.cols * Height; ++i) lanes[i] = 0;
  }
  if (count == Height && is_short_run(rows)) {
    with_constant<4>(rows.cols, [&](auto cols) { spread_run<Height, cols()>(row_at(rows, first), lanes); });
  } else {
    transpose_rows(rows, first, count, lanes, Height);
  }
  if (rows.scales == nullptr) return;
  double scales[Height] = {};
  for (size_t i = 0; i < count; ++i) scales[i] = scale_at(rows, first + i);
  for (size_t j = 0; j < rows.cols; ++j, lanes += Height) {
    for (size_t i = 0; i < Height; ++i) lanes[i] = static_cast<To>(lanes[i] * scales[i]);
  }
}

}  // namespace
}  // namespace covey::simd
