// Rows of any type and layout into tiles, and back into padded rows. Part of density_kernels.cpp.
#pragma once

#include "simd/density_kernels.hpp"
#include "simd/lanes.hpp"

namespace covey::simd {
namespace {

constexpr size_t kWidth = kLanes<double>;
constexpr size_t kTileRows = kTileVectors * kWidth;
static_assert(kRowMultiple % kTileRows == 0);

// The first column's vector for the rows from `first` on.
COVEY_INLINE double* vector_at(const RowTiles& tiles, size_t first) {
  return tiles.values + first / kTileRows * kTileRows * tiles.cols + first % kTileRows;
}

template <class T>
bool load_tiles(const StridedRows<T>& given, double limit, const RowTiles& given_tiles) {
  const StridedRows<T> rows = given;
  const RowTiles tiles = given_tiles;
  const auto at = [&](size_t i, size_t j) {
    return rows.data + static_cast<std::ptrdiff_t>(i) * rows.row_stride +
           static_cast<std::ptrdiff_t>(j) * rows.col_stride;
  };
  auto usable = xsimd::batch_bool<double>(true);
  const auto put = [&](double* to, Doubles column) {
    column.store_aligned(to);
    usable = usable & (xsimd::abs(column) <= Doubles(limit));
  };
  size_t first = 0;
  if (rows.row_stride == 1) {
    first = rows.count / kWidth * kWidth;
    for (size_t j = 0; j < tiles.cols; ++j) {
      for (size_t i = 0; i < first; i += kWidth)
        put(vector_at(tiles, i) + j * kTileRows, load_as<double>(at(i, j)));
    }
  } else if (rows.col_stride == 1) {
    // A short row's vector runs on into the next rows. A long row's last vector overlaps the one before.
    const size_t spare = tiles.cols >= kWidth ? 0 : rows.row_stride > 0 ? kWidth - tiles.cols : rows.count;
    const size_t last = tiles.cols - lesser(tiles.cols, kWidth);
    with_constant<kWidth>(tiles.cols, [&](auto count) {
      for (; first + kWidth + spare <= rows.count; first += kWidth) {
        for (size_t next = 0; next < tiles.cols; next += kWidth) {
          const size_t j = lesser(next, last);
          Doubles square[kWidth];
          unrolled<kWidth>([&](size_t i) { square[i] = load_as<double>(at(first + i, 0) + j); });
          transpose(square);
          unrolled<count()>([&](size_t i) { put(vector_at(tiles, first) + (j + i) * kTileRows, square[i]); });
        }
      }
    });
  }
  for (; first < tiles.rows; first += kWidth) {
    for (size_t j = 0; j < tiles.cols; ++j) {
      alignas(64) double column[kWidth];
      unrolled<kWidth>([&](size_t i) { column[i] = *at(lesser(first + i, rows.count - 1), j); });
      put(vector_at(tiles, first) + j * kTileRows, load(column));
    }
  }
  return xsimd::all(usable);
}

// The rows are at least a vector long.
template <class T>
bool copy_padded(const StridedRows<T>& given, double limit, size_t stride, double* out) {
  const StridedRows<T> rows = given;
  auto usable = xsimd::batch_bool<double>(true);
  for (size_t i = 0; i < rows.count; ++i, out += stride) {
    const T* row = rows.data + static_cast<std::ptrdiff_t>(i) * rows.row_stride;
    const auto copy = [&](size_t j) {
      const Doubles values = load_as<double>(row + j);
      values.store_unaligned(out + j);
      usable = usable & (xsimd::abs(values) <= Doubles(limit));
    };
    Doubles(0.0).store_aligned(out + (rows.cols - 1) / kWidth * kWidth);
    for (size_t j = 0; j + kWidth < rows.cols; j += kWidth) copy(j);
    copy(rows.cols - kWidth);
  }
  return xsimd::all(usable);
}

void unload_tiles(const RowTiles& given, size_t stride, double* out) {
  const RowTiles tiles = given;
  for (size_t first = 0; first < tiles.rows; first += kWidth, out += kWidth * stride) {
    const double* columns = vector_at(tiles, first);
    for (size_t j = 0; j < tiles.cols; j += kWidth) {
      Doubles square[kWidth];
      unrolled<kWidth>([&](size_t i) {
        square[i] = j + i < tiles.cols ? load(columns + (j + i) * kTileRows) : Doubles(0.0);
      });
      transpose(square);
      unrolled<kWidth>([&](size_t i) { square[i].store_aligned(out + i * stride + j); });
    }
  }
}

}  // namespace
}  // namespace covey::simd
