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

/// The score of a lane that holds no centre.
[[maybe_unused]] constexpr float kFarScore = 1e36F;

/// The length that a coarse unit stands for. It errs high, so that no coordinate overflows.
COVEY_INLINE Floats coarse_unit(Floats norms) {
  return xsimd::sqrt(norms + kScreenUnderflow) * (1.001F / kCoarseLength);
}

/// Each lane of `a` and `b` holds two 16-bit integers; this adds their two products. xsimd lacks this one.
COVEY_INLINE Ints add_pair_products(Ints a, Ints b, Ints sum) {
#if !defined(COVEY_X86_64) || XSIMD_WITH_EMULATED
  return sum + (a << 16 >> 16) * (b << 16 >> 16) + (a >> 16) * (b >> 16);
#else
#if defined(__AVX512BW__)
  sum += Ints(_mm512_madd_epi16(a, b));
#elif defined(__AVX2__)
  sum += Ints(_mm256_madd_epi16(a, b));
#else
  sum += Ints(_mm_madd_epi16(a, b));
#endif
#if defined(__GNUC__) && !defined(__clang__)
  __asm__ volatile("" : "+v"(sum.data));  // Otherwise GCC keeps two copies of each running sum, and spills.
#endif
  return sum;
#endif
}

struct CoarseProducts {
  static constexpr size_t kTilePanels = kLanes<float> == 16 ? 3 : 2;

  static COVEY_INLINE Ints add(Floats row, Floats centers, Ints sum) {
    return add_pair_products(xsimd::bitwise_cast<std::int32_t>(row),
                             xsimd::bitwise_cast<std::int32_t>(centers), sum);
  }

  /// The score of a row, whose shrunk norm and unit are given, against a panel.
  static COVEY_INLINE Floats finish(Ints sum, const float* panel, float norm, const float* unit) {
    return xsimd::fma(xsimd::to_float(sum) * load(panel + kLanes<float>), Floats(*unit), load(panel) + norm);
  }
};

/// The rows of a tile in the search for centres.
[[maybe_unused]] constexpr size_t kSearchRows = kLanes<float> == 16 ? 8 : 4;

/// Panels in the next tile. A lone panel is too little work to hide the latency of a multiply-add.
constexpr size_t tile_panels(size_t remaining, size_t most) {
  return remaining == 4 ? 2 : lesser(remaining, most);
}

struct Nothing {
  void operator()() const {}
};

/// Adds to `sums[r][p]` the dot products of row r with the points of panel p, counted from `first_panel`.
/// It calls `meanwhile()` for each word.
template <class Products, class Sum, size_t Rows, size_t Count, class Meanwhile = Nothing>
COVEY_INLINE void multiply_panels(const float* const* rows, const float* first_panel, size_t words,
                                  Sum (&sums)[Rows][Count], Meanwhile meanwhile = {}) {
  const float* column = first_panel + kPanelHeader * kLanes<float>;
  const auto add_word = [&](size_t j, Sum(&to)[Rows][Count]) {
    meanwhile();
    Floats points[Count];
    COVEY_UNROLL
    for (size_t p = 0; p < Count; ++p) points[p] = load(column + p * panel_size(words));
    COVEY_UNROLL
    for (size_t r = 0; r < Rows; ++r) {
      const Floats value(rows[r][j]);
      COVEY_UNROLL
      for (size_t p = 0; p < Count; ++p) to[r][p] = Products::add(value, points[p], to[r][p]);
    }
    column += kLanes<float>;
  };
  size_t j = 0;
  // So few sums would each wait for their last multiply-add, so every other word has sums of its own.
  if constexpr (std::is_same_v<Sum, Floats> && Rows * Count <= 4) {
    Sum others[Rows][Count];
    unrolled<Rows * Count>([&](size_t i) { others[i / Count][i % Count] = Sum(0.0F); });
    for (; j + 2 <= words; j += 2) {
      add_word(j, sums);
      add_word(j + 1, others);
    }
    unrolled<Rows * Count>([&](size_t i) { sums[i / Count][i % Count] += others[i / Count][i % Count]; });
    if (j < words) add_word(j, sums);
  } else {
    do add_word(j, sums);
    while (++j < words);
  }
}

}  // namespace
}  // namespace covey::simd
