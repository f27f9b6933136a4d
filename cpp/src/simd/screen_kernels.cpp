#include "simd/screen_kernels.hpp"

#include "simd/screen_lanes.hpp"

namespace covey::simd {
namespace {

constexpr size_t kWidth = kLanes<float>;

// One vector of a row, from column j on. Whatever rounds before the origin is subtracted rounds in float64.
template <bool Scaled, class T>
COVEY_INLINE Floats framed(const T* values, double row_scale, const FrameView& frame, size_t j) {
  if constexpr (std::is_same_v<T, float> && !Scaled) {
    return (load(values) - load(frame.float_origin + j)) * static_cast<float>(frame.scale);
  } else {
    alignas(64) float moved[kWidth];  // Compilers turn this loop into a few vector instructions.
    for (size_t lane = 0; lane < kWidth; ++lane) {
      const double value = Scaled ? values[lane] * row_scale : values[lane];
      moved[lane] = static_cast<float>((value - frame.origin[j + lane]) * frame.scale);
    }
    return load(moved);
  }
}

template <bool Scaled, class T>
void frame_rows(const PickedRows<T>& given, const FrameView frame, const FramedRows& framed_rows) {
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
      const double scale = Scaled ? scale_at(rows, first + i) : 1;
      float* to = out.values + (first + i) * out.stride;
      Floats sum(0.0F);
      const auto move = [&](size_t j) {
        const Floats value = framed<Scaled>(row + j, scale, frame, j);
        value.store_aligned(to + j);
        return value;
      };
      size_t j = 0;
      for (; j + 4 * kWidth <= tail; j += 4 * kWidth) {  // Four squares share one wait for the running sum.
        Floats part(0.0F);
        COVEY_UNROLL
        for (size_t v = 0; v < 4; ++v) {
          const Floats value = move(j + v * kWidth);
          part = xsimd::fma(value, value, part);
        }
        sum += part;
      }
      for (; j < tail; j += kWidth) {
        const Floats value = move(j);
        sum = xsimd::fma(value, value, sum);
      }
      const T* last = row + tail;
      if (rows.end - last < static_cast<std::ptrdiff_t>(kWidth)) {
        for (j = tail; j < rows.cols; ++j) staged[j - tail] = row[j];
        last = staged;
      }
      const Floats value = xsimd::select(in_row, framed<Scaled>(last, scale, frame, tail), Floats(0.0F));
      value.store_aligned(to + tail);
      squares[i] = xsimd::fma(value, value, sum);
    }
    for (size_t i = count; i < kWidth; ++i) squares[i] = Floats(0.0F);
    sum_each(squares).store_unaligned(out.norms + first);
  }
}

template <class T>
void to_frame(const PickedRows<T>& rows, const FrameView& frame, const FramedRows& out) {
  return rows.scales != nullptr ? frame_rows<true>(rows, frame, out) : frame_rows<false>(rows, frame, out);
}

// The precisions differ only in how they multiply, and in what they do around that.
struct Fine : FloatProducts {
  using Sum = Floats;
  static constexpr size_t kTilePanels = kWidth == 4 ? 2 : 3;

  static COVEY_INLINE Floats packed(Floats column) { return column * -2.0F; }

  static COVEY_INLINE Floats finish(Sum sum, const float* panel, float norm, const float*) {
    return sum + (load(panel) + norm);
  }
};

// After its header, the panel holds one centre after another, each padded to whole vectors.
struct Lengthwise : Fine {
  static constexpr size_t kTilePanels = 1;
  static constexpr size_t kTileCenters = 3;

  static COVEY_INLINE size_t stride(size_t words) { return (words + kWidth - 1) / kWidth * kWidth; }
  static COVEY_INLINE size_t centers(const float* panel) {
    return lowest_bit((load(panel) == kFarScore).mask());
  }

  template <class Meanwhile>
  static COVEY_INLINE void multiply(const float* const* rows, const float* panel, size_t words,
                                    Floats (&dots)[kSearchRows][1], const Meanwhile& meanwhile) {
    const size_t length = stride(words);
    Floats parts[kSearchRows][kWidth];
    unrolled<kSearchRows * kWidth>([&](size_t i) { parts[i / kWidth][i % kWidth] = Floats(0.0F); });
    for (size_t first = 0; first < centers(panel); first += kTileCenters) {
      const float* center = panel + kPanelHeader * kWidth + first * length;
      with_constant<kTileCenters>(centers(panel) - first, [&](auto count) {
        constexpr size_t kCount = count();
        Floats sums[kSearchRows * kCount];
        unrolled<kSearchRows * kCount>([&](size_t i) { sums[i] = Floats(0.0F); });
        for (size_t j = 0; j < length; j += kWidth) {
          unrolled<kFetches>([&](size_t) { meanwhile(); });
          unrolled<kSearchRows * kCount>([&](size_t i) {
            sums[i] = xsimd::fma(load(rows[i / kCount] + j), load(center + i % kCount * length + j), sums[i]);
          });
        }
        unrolled<kSearchRows * kCount>([&](size_t i) { parts[i / kCount][first + i % kCount] = sums[i]; });
      });
    }
    for (size_t r = 0; r < kSearchRows; ++r) dots[r][0] = sum_each(parts[r]);
  }

  // The cache lines that one step of that reads of float32 rows, and its calls of `meanwhile`.
  static constexpr size_t kFetches = kSearchRows * kWidth / 16;
  static COVEY_INLINE size_t fetches(const Panels& panels) {
    return (centers(panels.values) + kTileCenters - 1) / kTileCenters * stride(panels.words) / kWidth *
           kFetches;
  }
};

struct Coarse : CoarseProducts {
  using Sum = Ints;

  static COVEY_INLINE Floats packed(Floats column) { return column; }
};

// Rounding into the frame moves a distance d by e <= 2^-22 (‖x‖ + ‖c‖), and so its square by at most
// 2^-13 d² + 2^14 e²: a share of itself, and less than kDirectError of the norms.
struct Direct {
  using Sum = Floats;
  static constexpr size_t kTilePanels = kWidth == 16 ? 3 : 2;

  static COVEY_INLINE Sum add(Floats row, Floats centers, Sum sum) {
    const Floats difference = row + centers * 0.5F;  // The rows of a tile share the product.
    return xsimd::fma(difference, difference, sum);
  }
  static COVEY_INLINE Floats finish(Sum sum, const float* panel, float norm, const float*) {
    const Floats center_part =
        xsimd::select(load(panel) < kFarScore, load(panel) * (-1.02F * kDirectError), load(panel));
    return sum + (center_part - norm * kDirectError);
  }
};

void coarsen(const FramedRows& given, size_t count, size_t cols, const FramedRows& coarse) {
  const FramedRows rows = given;
  const FramedRows out = coarse;
  const size_t words = (cols + 1) / 2;  // Word j pairs column j with column j + words.
  for (size_t first = 0; first < count; first += kWidth) {
    alignas(64) float scales[kWidth];
    (1.0F / coarse_unit(load(rows.norms + first))).store_aligned(scales);
    load(rows.norms + first).store_unaligned(out.norms + first);
    for (size_t i = first; i < lesser(count, first + kWidth); ++i) {
      const float* row = rows.values + i * rows.stride;
      for (size_t j = 0; j < words; j += kWidth) {
        const Ints low = xsimd::nearbyint_as_int(load(row + j) * scales[i - first]);
        const Ints high = xsimd::nearbyint_as_int(load(row + words + j) * scales[i - first]);
        xsimd::bitwise_cast<float>((low & 0xFFFF) | (high << 16))
            .store_aligned(out.values + i * out.stride + j);
      }
    }
  }
}

template <class Precision>
void pack_panel(const FramedRows& centers, size_t count, size_t words, float error, float* panel) {
  const auto is_center = lane_numbers<float>() < static_cast<float>(count);
  xsimd::select(is_center, load(centers.norms) * (1 - error), Floats(kFarScore)).store_aligned(panel);
  (coarse_unit(load(centers.norms)) * -2.0F).store_aligned(panel + kWidth);
  for (size_t first = 0; first < words; first += kWidth) {
    Floats square[kWidth];
    for (size_t i = 0; i < kWidth; ++i) {
      square[i] =
          i < count ? Precision::packed(load(centers.values + i * centers.stride + first)) : Floats(0.0F);
    }
    float* values = panel + kPanelHeader * kWidth;
    if constexpr (std::is_same_v<Precision, Lengthwise>) {
      for (size_t i = 0; i < count; ++i)
        square[i].store_aligned(values + i * Lengthwise::stride(words) + first);
    } else {
      transpose(square);
      for (size_t j = first; j < lesser(words, first + kWidth); ++j)
        square[j - first].store_aligned(values + j * kWidth);
    }
  }
}

// The two least scores so far, in each lane. A score carries its centre's slot in its lowest bits, so
// that keeping the least needs no comparison and blend.
struct TopTwo {
  Floats first;
  Floats second;
};

// One vector's worth of rows on their way through the panels.
struct RowTile {
  const float* values[kWidth];
  alignas(64) float norms[kWidth];  // shrunk
  alignas(64) float units[kWidth];
  TopTwo best[kWidth];
};

template <class Precision, size_t Count, bool Fresh>
COVEY_INLINE void score_tile(RowTile& tile, size_t first, const Panels& panels, size_t panel, Ints score_bits,
                             Lookahead& ahead) {
  const size_t words = panels.words;
  const float* header = panels.values + panel * panel_size(words);
  const float* norms = tile.norms + first;
  TopTwo* best = tile.best + first;
  typename Precision::Sum sums[kSearchRows][Count];
  COVEY_UNROLL
  for (size_t r = 0; r < kSearchRows; ++r) {
    COVEY_UNROLL
    for (size_t p = 0; p < Count; ++p) sums[r][p] = typename Precision::Sum(0);
  }
  // With nothing left to fetch, it asks for a line that is already here.
  const size_t step = ahead.next < ahead.end ? ahead.step : 0;
  std::uintptr_t line = step != 0 ? ahead.next : reinterpret_cast<std::uintptr_t>(header);
  const auto fetch = [&] {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it may be past any array
    prefetch(reinterpret_cast<const void*>(line));
    line += step;
  };
  if constexpr (std::is_same_v<Precision, Lengthwise>) {
    Lengthwise::multiply(tile.values + first, header, words, sums, fetch);
  } else {
    multiply_panels<Precision>(tile.values + first, header, words, sums, fetch);
  }
  if (step != 0) ahead.next = line;
  const Ints slots = lane_numbers<std::int32_t>() + static_cast<std::int32_t>(panel * kWidth);
  COVEY_UNROLL
  for (size_t r = 0; r < kSearchRows; ++r) {
    TopTwo top = Fresh ? TopTwo{Floats(kFarScore), Floats(kFarScore)} : best[r];
    COVEY_UNROLL
    for (size_t p = 0; p < Count; ++p) {
      const Floats score =
          Precision::finish(sums[r][p], header + p * panel_size(words), norms[r], tile.units + first + r);
      const Floats tagged =
          xsimd::bitwise_cast<float>((xsimd::bitwise_cast<std::int32_t>(score) & score_bits) |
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

template <class Precision>
void screen(const FramedRows& rows, const std::uint32_t* picks, size_t count, const Panels& given,
            const Screened& out, Lookahead& ahead) {
  constexpr bool is_direct = std::is_same_v<Precision, Direct>;
  const Panels panels = given;
  std::int32_t slot_range = 16;
  while (static_cast<size_t>(slot_range) < panels.count * kWidth) slot_range *= 2;
  const Ints score_bits(-slot_range);
  // Tagging moves a score by less than this share of itself; the margin covers the arithmetic below.
  const float tag_error =
      static_cast<float>(slot_range + 8 + (is_direct ? 1024 + panels.words : 0)) * 0x1p-23F;

  // Fetching in a burst would leave the arithmetic waiting for it.
  size_t steps = panels.words * ((panels.count + Precision::kTilePanels - 1) / Precision::kTilePanels);
  if constexpr (std::is_same_v<Precision, Lengthwise>) steps = Lengthwise::fetches(panels);
  steps *= (count + kSearchRows - 1) / kSearchRows;
  if (ahead.next < ahead.end) ahead.step = lesser<size_t>(64, (ahead.end - ahead.next) / steps + 1);

  for (size_t first = 0; first < count; first += kWidth) {
    RowTile tile;
    for (size_t i = 0; i < kWidth; ++i) {
      const size_t picked = picks[lesser(first + i, count - 1)];
      tile.values[i] = rows.values + picked * rows.stride;
      tile.norms[i] = rows.norms[picked];
    }
    const Floats norm = load(tile.norms);
    (norm * (1 - panels.error)).store_aligned(tile.norms);
    if constexpr (std::is_same_v<Precision, Coarse>) coarse_unit(norm).store_aligned(tile.units);
    for (size_t r = 0; r < kWidth; r += kSearchRows) {
      if (first + r >= count) {
        for (size_t i = r; i < r + kSearchRows; ++i) tile.best[i] = {Floats(kFarScore), Floats(kFarScore)};
        continue;
      }
      constexpr size_t most = Precision::kTilePanels;
      size_t panel = tile_panels(panels.count, most);
      with_constant<most>(panel, [&](auto size) {
        score_tile<Precision, size(), true>(tile, r, panels, 0, score_bits, ahead);
      });
      for (; panel < panels.count; panel += tile_panels(panels.count - panel, most)) {
        with_constant<most>(tile_panels(panels.count - panel, most), [&](auto size) {
          score_tile<Precision, size(), false>(tile, r, panels, panel, score_bits, ahead);
        });
      }
    }
    const TopTwo top = top_two_of_each(tile.best);
    const auto trusted = norm < kLargestScreenNorm;  // false for NaN
    const auto lower_bound = [&](Floats score) {
      const Floats squared = xsimd::max(score * (1 - tag_error) - kScreenUnderflow, Floats(0.0F));
      return xsimd::select(trusted, xsimd::sqrt(squared), Floats(0.0F));
    };
    // d² ≤ score + 2·error·(‖x‖² + ‖c‖²). For few columns the error is so small that ‖c‖² ≤ 2‖x‖² + 2d² will
    // do.
    const Ints slot = xsimd::bitwise_cast<std::int32_t>(top.first) & ~score_bits;
    const Floats score = xsimd::max(top.first, Floats(0.0F));
    Floats center_norm = (norm + score) * 2.1F;
    if (panels.words > 16 && !is_direct) {
      const Ints lane = slot & static_cast<std::int32_t>(kWidth - 1);
      const Ints panel_start =
          xsimd::min(slot - lane, Ints(static_cast<std::int32_t>((panels.count - 1) * kWidth)));
      center_norm = Floats::gather(
          panels.values, panel_start * static_cast<std::int32_t>(kPanelHeader + panels.words) + lane);
    }
    const Floats squared =
        (score + (norm + center_norm) * (2.1F * panels.error) + kScreenUnderflow) * (1 + 2 * tag_error);
    slot.store_unaligned(out.slot + first);
    xsimd::select(trusted, xsimd::sqrt(squared), Floats(kInfinity<float>)).store_unaligned(out.upper + first);
    lower_bound(top.first).store_unaligned(out.lower + first);
    lower_bound(top.second).store_unaligned(out.lower_others + first);
  }
}

template <class T>
constexpr FrameKernels<T> frame_table() {
  return {to_frame<T>};
}

constexpr ScreenKernels screen_table() {
  return {kWidth,
          {pack_panel<Fine>, screen<Fine>},
          {pack_panel<Coarse>, screen<Coarse>},
          {pack_panel<Fine>, screen<Direct>},
          {pack_panel<Lengthwise>, screen<Lengthwise>},
          coarsen};
}

}  // namespace

COVEY_DEFINE_KERNELS(FrameKernels<float>, frame_table<float>);
COVEY_DEFINE_KERNELS(FrameKernels<double>, frame_table<double>);
COVEY_DEFINE_KERNELS(ScreenKernels, screen_table);

}  // namespace covey::simd
