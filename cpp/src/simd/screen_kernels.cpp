#include "simd/screen_kernels.hpp"

#include "simd/lanes.hpp"

namespace covey::simd {
namespace {

constexpr size_t kWidth = kLanes<float>;
constexpr size_t kTileRows = kWidth == 16 ? 8 : 4;
constexpr size_t kTilePanels = kWidth == 4 ? 2 : 3;
constexpr float kFar = 1e36F;  // the score of a lane that holds no centre

template <class T>
COVEY_INLINE Floats framed(const T* values, const T* origin, T scale) {
  if constexpr (std::is_same_v<T, float>) {
    return (load(values) - load(origin)) * scale;
  } else {
    alignas(64) T moved[kWidth];
    for (size_t j = 0; j < kWidth; j += kLanes<T>)
      ((load(values + j) - load(origin + j)) * scale).store_aligned(moved + j);
    return load_as<float>(moved);
  }
}

template <class T>
void to_frame(const PickedRows<T>& given, const T* origin, T scale, const FramedRows& framed_rows) {
  const PickedRows<T> rows = given;  // Local copies, which the stores below cannot alias.
  const FramedRows out = framed_rows;
  const size_t tail = out.stride - kWidth;
  const auto in_row = lane_numbers<float>() < static_cast<float>(rows.cols - tail);
  alignas(64) T staged[kWidth] = {};
  for (size_t first = 0; first < rows.count; first += kWidth) {
    Floats squares[kWidth];
    const size_t count = lesser(kWidth, rows.count - first);
    for (size_t i = 0; i < count; ++i) {
      prefetch_ahead(rows, first + i);
      const T* row = row_at(rows, first + i);
      float* to = out.values + (first + i) * out.stride;
      Floats sum(0.0F);
      for (size_t j = 0; j < tail; j += kWidth) {
        const Floats value = framed(row + j, origin + j, scale);
        value.store_aligned(to + j);
        sum = xsimd::fma(value, value, sum);
      }
      const T* last = row + tail;
      if (rows.end - last < static_cast<std::ptrdiff_t>(kWidth)) {
        for (size_t j = tail; j < rows.cols; ++j) staged[j - tail] = row[j];
        last = staged;
      }
      const Floats value = xsimd::select(in_row, framed(last, origin + tail, scale), Floats(0.0F));
      value.store_aligned(to + tail);
      squares[i] = xsimd::fma(value, value, sum);
    }
    for (size_t i = count; i < kWidth; ++i) squares[i] = Floats(0.0F);
    sum_each(squares).store_unaligned(out.norms + first);
  }
}

void pack_panel(const FramedRows& centers, size_t count, size_t cols, float error, float* panel) {
  const auto is_center = lane_numbers<float>() < static_cast<float>(count);
  xsimd::select(is_center, load(centers.norms) * (1 - error), Floats(kFar)).store_aligned(panel);
  for (size_t first = 0; first < cols; first += kWidth) {
    Floats square[kWidth];
    for (size_t i = 0; i < kWidth; ++i) {
      square[i] = i < count ? load(centers.values + i * centers.stride + first) * -2.0F : Floats(0.0F);
    }
    transpose(square);
    for (size_t j = first; j < lesser(cols, first + kWidth); ++j) {
      square[j - first].store_aligned(panel + (1 + j) * kWidth);
    }
  }
}

// The two least scores so far, in each lane. A score carries its centre's slot in its lowest bits, so
// that keeping the least needs no comparison and blend.
struct TopTwo {
  Floats first;
  Floats second;
};

template <size_t Count, bool Fresh>
COVEY_INLINE void score_tile(const float* const* rows, const float* norms, const Panels& panels, size_t panel,
                             Ints score_bits, TopTwo* best) {
  const size_t panel_size = (panels.cols + 1) * kWidth;
  const float* column = panels.values + panel * panel_size;
  Floats scores[kTileRows][Count];
  COVEY_UNROLL
  for (size_t r = 0; r < kTileRows; ++r) {
    COVEY_UNROLL
    for (size_t p = 0; p < Count; ++p) scores[r][p] = load(column + p * panel_size) + norms[r];
  }
  size_t j = 0;
  do {
    column += kWidth;
    Floats centers[Count];
    COVEY_UNROLL
    for (size_t p = 0; p < Count; ++p) centers[p] = load(column + p * panel_size);
    COVEY_UNROLL
    for (size_t r = 0; r < kTileRows; ++r) {
      const Floats value(rows[r][j]);
      COVEY_UNROLL
      for (size_t p = 0; p < Count; ++p) scores[r][p] = xsimd::fma(value, centers[p], scores[r][p]);
    }
  } while (++j < panels.cols);
  const Ints slots = lane_numbers<std::int32_t>() + static_cast<std::int32_t>(panel * kWidth);
  COVEY_UNROLL
  for (size_t r = 0; r < kTileRows; ++r) {
    TopTwo top = Fresh ? TopTwo{Floats(kFar), Floats(kFar)} : best[r];
    COVEY_UNROLL
    for (size_t p = 0; p < Count; ++p) {
      const Floats tagged =
          xsimd::bitwise_cast<float>((xsimd::bitwise_cast<std::int32_t>(scores[r][p]) & score_bits) |
                                     (slots + static_cast<std::int32_t>(p * kWidth)));
      if (Fresh && p == 0) {
        top.first = tagged;
      } else {
        top.second = xsimd::min(top.second, xsimd::max(top.first, tagged));
        top.first = xsimd::min(top.first, tagged);
      }
    }
    best[r] = top;
  }
}

// Lane i of the result holds the top two among the lanes of rows[i].
template <size_t Run = kWidth / 2>
COVEY_INLINE TopTwo top_two_of_each(TopTwo* rows) {
  COVEY_UNROLL
  for (size_t i = 0; i < Run; ++i) {
    const TopTwo a = rows[i];
    const TopTwo b = rows[i + Run];
    const Floats left = interleave<Run, 0>(a.first, b.first);
    const Floats right = interleave<Run, 1>(a.first, b.first);
    const Floats seconds =
        xsimd::min(interleave<Run, 0>(a.second, b.second), interleave<Run, 1>(a.second, b.second));
    rows[i] = {xsimd::min(left, right), xsimd::min(seconds, xsimd::max(left, right))};
  }
  if constexpr (Run == 1) {
    return rows[0];
  } else {
    return top_two_of_each<Run / 2>(rows);
  }
}

// Panels in the next tile. A lone panel is too little work to hide the latency of a multiply-add.
constexpr size_t tile_panels(size_t remaining) { return remaining == 4 ? 2 : lesser(remaining, kTilePanels); }

void screen(const FramedRows& rows, const std::uint32_t* picks, size_t count, const Panels& given,
            const Screened& out) {
  const Panels panels = given;
  std::int32_t slot_range = 16;
  while (static_cast<size_t>(slot_range) < panels.count * kWidth) slot_range *= 2;
  const Ints score_bits(-slot_range);
  // Tagging moves a score by less than this share of itself; the margin covers the arithmetic below.
  const float tag_error = static_cast<float>(slot_range + 8) * 0x1p-23F;

  for (size_t first = 0; first < count; first += kWidth) {
    const float* row[kWidth];
    alignas(64) float norms[kWidth];
    for (size_t i = 0; i < kWidth; ++i) {
      const size_t picked = picks[lesser(first + i, count - 1)];
      row[i] = rows.values + picked * rows.stride;
      norms[i] = rows.norms[picked] * (1 - panels.error);
    }
    TopTwo best[kWidth];
    for (size_t r = 0; r < kWidth; r += kTileRows) {
      if (first + r >= count) {
        for (size_t i = r; i < r + kTileRows; ++i) best[i] = {Floats(kFar), Floats(kFar)};
        continue;
      }
      size_t panel = tile_panels(panels.count);
      with_constant<kTilePanels>(panel, [&](auto size) {
        score_tile<size(), true>(row + r, norms + r, panels, 0, score_bits, best + r);
      });
      for (; panel < panels.count; panel += tile_panels(panels.count - panel)) {
        with_constant<kTilePanels>(tile_panels(panels.count - panel), [&](auto size) {
          score_tile<size(), false>(row + r, norms + r, panels, panel, score_bits, best + r);
        });
      }
    }
    const TopTwo top = top_two_of_each(best);
    const Floats norm = load(norms);
    const auto trusted = norm < kLargestScreenNorm;  // false for NaN
    const auto lower_bound = [&](Floats score) {
      const Floats squared = xsimd::max(score * (1 - tag_error) - kScreenUnderflow, Floats(0.0F));
      return xsimd::select(trusted, xsimd::sqrt(squared), Floats(0.0F));
    };
    // d² ≤ score + 2·error·(‖x‖² + ‖c‖²), and ‖c‖² ≤ 2‖x‖² + 2d².
    const Floats squared =
        (xsimd::max(top.first, Floats(0.0F)) + norm * (6.1F * panels.error) + kScreenUnderflow) *
        (1 + 2 * tag_error + 5 * panels.error);
    (xsimd::bitwise_cast<std::int32_t>(top.first) & ~score_bits).store_unaligned(out.slot + first);
    xsimd::select(trusted, xsimd::sqrt(squared), Floats(kInfinity<float>)).store_unaligned(out.upper + first);
    lower_bound(top.first).store_unaligned(out.lower + first);
    lower_bound(top.second).store_unaligned(out.lower_others + first);
  }
}

template <class T>
constexpr FrameKernels<T> frame_table() {
  return {to_frame<T>};
}

constexpr ScreenKernels screen_table() { return {kWidth, pack_panel, screen}; }

}  // namespace

COVEY_DEFINE_KERNELS(FrameKernels<float>, frame_table<float>);
COVEY_DEFINE_KERNELS(FrameKernels<double>, frame_table<double>);
COVEY_DEFINE_KERNELS(ScreenKernels, screen_table);

}  // namespace covey::simd
