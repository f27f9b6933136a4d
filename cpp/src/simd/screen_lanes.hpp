// The screen's inner loop. Like lanes.hpp, only for kernel files.
#pragma once

#include "simd/lanes.hpp"
#include "simd/screen_kernels.hpp"

namespace covey::simd {
namespace {

/// The values in each of some panels.
constexpr size_t panel_size(size_t words) { return (kPanelHeader + words) * kLanes<float>; }

struct FloatProducts {
  static COVEY_INLINE Floats add(Floats row, Floats centers, Floats sum) {
    return xsimd::fma(row, centers, sum);
  }
};

/// Adds to `sums[r][p]` the dot products of row r with the points of panel p, counted from `first_panel`.
template <class Products, class Sum, size_t Rows, size_t Count>
COVEY_INLINE void multiply_panels(const float* const* rows, const float* first_panel, size_t words,
                                  Sum (&sums)[Rows][Count]) {
  const float* column = first_panel + kPanelHeader * kLanes<float>;
  size_t j = 0;
  do {
    Floats points[Count];
    COVEY_UNROLL
    for (size_t p = 0; p < Count; ++p) points[p] = load(column + p * panel_size(words));
    COVEY_UNROLL
    for (size_t r = 0; r < Rows; ++r) {
      const Floats value(rows[r][j]);
      COVEY_UNROLL
      for (size_t p = 0; p < Count; ++p) sums[r][p] = Products::add(value, points[p], sums[r][p]);
    }
    column += kLanes<float>;
  } while (++j < words);
}

}  // namespace
}  // namespace covey::simd
