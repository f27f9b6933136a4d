#include "simd/density_kernels.hpp"

#include "simd/fetcher.hpp"
#include "simd/lanes.hpp"
#include "simd/row_tiles.hpp"

namespace covey::simd {
namespace {

constexpr double kLn2 = 0.6931471805599453;
constexpr size_t kVectors = kTileVectors;
constexpr size_t kPanel = kRegisters / 4;  // columns of a triangle that are multiplied at once

// The odd panel comes first, where it is only a small triangle.
constexpr size_t first_panel(size_t cols) { return (cols - 1) % kPanel + 1; }

// A panel is stored as its triangle on the diagonal, then the rectangle above that, both row by row.
void pack_triangle(const double* upper, size_t cols, double factor, double* packed) {
  for (size_t begin = 0, end = first_panel(cols); begin < cols; begin = end, end += kPanel) {
    for (size_t i = begin; i < end; ++i) {
      for (size_t j = i; j < end; ++j) *packed++ = factor * upper[i * cols + j];
    }
    for (size_t i = 0; i < begin; ++i, packed += kPanel) {
      for (size_t j = 0; j < kPanel; j += kWidth)
        (load(upper + i * cols + begin + j) * factor).store_unaligned(packed + j);
    }
  }
}

// Hands `take` each of the columns of (tile − mean) × triangle from `begin` on. Returns the next panel.
template <size_t Count, class Take>
COVEY_INLINE const double* multiply_panel(const double* tile, const double* mean, const double* panel,
                                          size_t begin, const Take& take) {
  Doubles sums[Count][kVectors];
  const auto add_column = [&](size_t column, size_t from, bool starts) {
    const Doubles center(mean[column]);
    Doubles gap[kVectors];  // negated, which lets the subtraction read from memory
    COVEY_UNROLL
    for (size_t v = 0; v < kVectors; ++v) gap[v] = center - load(tile + column * kTileRows + v * kWidth);
    COVEY_UNROLL
    for (size_t j = 0; j < Count; ++j) {
      if (j < from) continue;
      const Doubles entry(*panel++);
      COVEY_UNROLL
      for (size_t v = 0; v < kVectors; ++v)
        sums[j][v] = starts ? gap[v] * entry : xsimd::fma(gap[v], entry, sums[j][v]);
    }
  };
  COVEY_UNROLL
  for (size_t i = 0; i < Count; ++i) add_column(begin + i, i, i == 0);
  for (size_t column = 0; column < begin; ++column) add_column(column, 0, false);
  COVEY_UNROLL
  for (size_t j = 0; j < Count; ++j) {
    COVEY_UNROLL
    for (size_t v = 0; v < kVectors; ++v) take(begin + j, v, sums[j][v]);
  }
  return panel;
}

void whiten(const RowTiles& given, const double* origin, const double* triangle, const RowTiles& out) {
  const RowTiles tiles = given;
  for (size_t first = 0; first < tiles.rows; first += kTileRows) {
    const double* tile = tiles.values + first * tiles.cols;
    const auto store = [to = out.values + first * tiles.cols](size_t j, size_t v, Doubles negated) {
      (-negated).store_aligned(to + j * kTileRows + v * kWidth);
    };
    const double* panel = triangle;
    with_constant<kPanel>(first_panel(tiles.cols), [&](auto count) {
      panel = multiply_panel<count()>(tile, origin, panel, 0, store);
    });
    for (size_t begin = first_panel(tiles.cols); begin < tiles.cols; begin += kPanel)
      panel = multiply_panel<kPanel>(tile, origin, panel, begin, store);
  }
}

// Subtracts the squares of one panel from the scores, which start as the constant if one is given.
template <size_t Count>
COVEY_INLINE const double* score_panel(const double* tile, const double* mean, const double* panel,
                                       size_t begin, const double* constant, double* scores) {
  Doubles totals[kVectors];
  panel = multiply_panel<Count>(tile, mean, panel, begin, [&](size_t j, size_t v, Doubles value) {
    if (j == begin) totals[v] = begin == 0 ? Doubles(*constant) : load(scores + v * kWidth);
    totals[v] = xsimd::fnma(value, value, totals[v]);
  });
  unrolled<kVectors>([&](size_t v) { totals[v].store_aligned(scores + v * kWidth); });
  return panel;
}

template <size_t First>
void score_triangles(const RowTiles tiles, const Gaussians gaussians, const ComponentTable scores,
                     Upcoming upcoming) {
  Fetcher fetcher(upcoming, scores.components);
  for (size_t c = 0; c < scores.components; ++c) {
    fetcher.step();
    const double* mean = gaussians.means + c * tiles.cols;
    for (size_t first = 0; first < tiles.rows; first += kTileRows) {
      const double* tile = tiles.values + first * tiles.cols;
      double* to = scores.values + c * scores.stride + first;
      const double* panel = gaussians.scales + c * gaussians.scale_stride;
      panel = score_panel<First>(tile, mean, panel, 0, gaussians.constants + c, to);
      for (size_t begin = First; begin < tiles.cols; begin += kPanel)
        panel = score_panel<kPanel>(tile, mean, panel, begin, gaussians.constants + c, to);
    }
  }
}

void score_full(const RowTiles& tiles, const Gaussians& gaussians, const ComponentTable& scores,
                Upcoming upcoming) {
  with_constant<kPanel>(first_panel(tiles.cols),
                        [&](auto first) { score_triangles<first()>(tiles, gaussians, scores, upcoming); });
}

template <bool Diag, size_t Count>
COVEY_INLINE void score_axes(const double* tile, size_t cols, const Gaussians& gaussians, size_t from,
                             double* scores, size_t stride) {
  const double* means = gaussians.means + from * cols;
  const double* scales = gaussians.scales + from * gaussians.scale_stride;
  Doubles sums[Count][kVectors];
  unrolled<Count * kVectors>([&](size_t i) { sums[i / kVectors][i % kVectors] = Doubles(0.0); });
  size_t j = 0;
  do {
    Doubles values[kVectors];
    unrolled<kVectors>([&](size_t v) { values[v] = load(tile + j * kTileRows + v * kWidth); });
    COVEY_UNROLL
    for (size_t c = 0; c < Count; ++c) {
      COVEY_UNROLL
      for (size_t v = 0; v < kVectors; ++v) {
        Doubles gap = values[v] - means[c * cols + j];
        if constexpr (Diag) gap *= scales[c * cols + j];
        sums[c][v] = xsimd::fma(gap, gap, sums[c][v]);
      }
    }
  } while (++j < cols);
  COVEY_UNROLL
  for (size_t c = 0; c < Count; ++c) {
    const Doubles constant(gaussians.constants[from + c]);
    const Doubles scale(Diag ? 1 : scales[c * gaussians.scale_stride]);
    COVEY_UNROLL
    for (size_t v = 0; v < kVectors; ++v)
      xsimd::fnma(scale, sums[c][v], constant).store_aligned(scores + (from + c) * stride + v * kWidth);
  }
}

template <bool Diag>
void score_aligned(const RowTiles& given, const Gaussians& given_gaussians, const ComponentTable& table,
                   Upcoming upcoming) {
  constexpr size_t kMost = kRegisters == 32 ? 4 : 3;
  const RowTiles tiles = given;
  const Gaussians gaussians = given_gaussians;
  const ComponentTable scores = table;
  Fetcher fetcher(upcoming, tiles.rows / kTileRows * ((scores.components + kMost - 1) / kMost));
  for (size_t first = 0; first < tiles.rows; first += kTileRows) {
    for (size_t c = 0; c < scores.components; c += kMost) {
      fetcher.step();
      with_constant<kMost>(scores.components - c, [&](auto count) {
        score_axes<Diag, count()>(tiles.values + first * tiles.cols, tiles.cols, gaussians, c,
                                  scores.values + first, scores.stride);
      });
    }
  }
}

// 2^x to 6e-16 for x from −1021 to 0, and exactly 1 at 0. The polynomial interpolates (2^f − 1) / f at the
// Chebyshev nodes of [−1/2, 1/2]; its even and odd halves run side by side.
COVEY_INLINE Doubles power_of_two(Doubles x) {
  constexpr double kEven[] = {7.070977866508139e-09, 1.3215451633221434e-06, 0.00015403530424776529,
                              0.009618129107618665,  0.24022650695910075,    1};
  constexpr double kOdd[] = {1.0205905413765595e-07, 1.5252672924850737e-05, 0.0013333558200794592,
                             0.05550410866465167, 0.6931471805599462};
  constexpr double kRounder = 0x1.8p52;  // adding it leaves the nearest integer in the low bits
  const Doubles rounded = x + kRounder;
  const Doubles fraction = x - (rounded - kRounder);
  const Doubles square = fraction * fraction;
  Doubles even(kEven[0]);
  Doubles odd(kOdd[0]);
  unrolled<5>([&](size_t i) { even = xsimd::fma(even, square, Doubles(kEven[i + 1])); });
  unrolled<4>([&](size_t i) { odd = xsimd::fma(odd, square, Doubles(kOdd[i + 1])); });
  return xsimd::bitwise_cast<double>(xsimd::bitwise_cast<std::uint64_t>(xsimd::fma(odd, fraction, even)) +
                                     (xsimd::bitwise_cast<std::uint64_t>(rounded) << 52));
}

// The natural logarithm of a positive, normal number, to a few roundings. With x = 2^e m and m within √2 of
// 1, ln m = 2 artanh s, for s = (m − 1) / (m + 1). xsimd's is slower, for the sake of other numbers.
COVEY_INLINE Doubles logarithm(Doubles x) {
  using Bits = Vec<std::uint64_t>;
  constexpr std::uint64_t kOne = 0x3FF0000000000000;
  constexpr std::uint64_t kRootOfHalf = 0x3FE6A09E667F3BCD;
  const Bits biased = (xsimd::bitwise_cast<std::uint64_t>(x) + (kOne - kRootOfHalf)) >> 52;
  const Doubles exponent = (xsimd::bitwise_cast<double>(biased) | Doubles(0x1p52)) - (0x1p52 + 1023);
  const Doubles excess =
      xsimd::bitwise_cast<double>(xsimd::bitwise_cast<std::uint64_t>(x) - (biased << 52) + kOne) - 1.0;
  const Doubles s = excess / (excess + 2.0);
  const Doubles square = s * s;
  Doubles series(2.0 / 19);
  unrolled<8>(
      [&](size_t i) { series = xsimd::fma(series, square, Doubles(2 / (17 - 2 * static_cast<double>(i)))); });
  // 2s = excess − s × excess, which leaves the rounding of s to the smaller term.
  return xsimd::fma(exponent, Doubles(kLn2), excess - s * xsimd::fnma(series, square, excess));
}

void exponentiate(const ComponentTable& table, double floor, double* reciprocals, double* peaks) {
  const ComponentTable scores = table;
  for (size_t first = 0; first < scores.rows; first += kTileRows) {
    Doubles best[kVectors];
    Doubles totals[kVectors];
    unrolled<kVectors>([&](size_t v) {
      best[v] = Doubles(-kInfinity<double>);
      totals[v] = Doubles(0.0);
    });
    for (size_t c = 0; c < scores.components; ++c) {
      const double* at = scores.values + c * scores.stride + first;
      unrolled<kVectors>([&](size_t v) { best[v] = xsimd::max(best[v], load(at + v * kWidth)); });
    }
    for (size_t c = 0; c < scores.components; ++c) {
      double* at = scores.values + c * scores.stride + first;
      Doubles exponents[kVectors];
      auto counts = xsimd::batch_bool<double>(false);
      unrolled<kVectors>([&](size_t v) {
        exponents[v] = load(at + v * kWidth) - best[v];
        counts = counts | (exponents[v] >= Doubles(floor));
      });
      if (xsimd::none(counts)) {
        unrolled<kVectors>([&](size_t v) { Doubles(0.0).store_aligned(at + v * kWidth); });
        continue;
      }
      COVEY_UNROLL
      for (size_t v = 0; v < kVectors; ++v) {
        const Doubles term =
            xsimd::select(exponents[v] >= Doubles(floor), power_of_two(exponents[v]), Doubles(0.0));
        term.store_aligned(at + v * kWidth);
        totals[v] += term;
      }
    }
    unrolled<kVectors>([&](size_t v) {
      // A total is 0 only where every score overflowed, which leaves the peak infinite.
      const Doubles total = xsimd::max(totals[v], Doubles(1.0));
      (1.0 / total).store_aligned(reciprocals + first + v * kWidth);
      (best[v] * kLn2).store_aligned(peaks + first + v * kWidth);
    });
  }
}

void finish_logarithms(const double* reciprocals, size_t count, double* peaks) {
  for (size_t i = 0; i < count; i += kWidth)
    (load(peaks + i) - logarithm(load(reciprocals + i))).store_aligned(peaks + i);
}

double weigh(const double* weights, bool are_unit, const double* peaks, size_t count, double* reciprocals) {
  // Rows of equal weight share a logarithm. No reciprocal is below 2⁻³¹, so this many cannot underflow.
  const size_t run = are_unit ? 32 * kWidth : kWidth;
  Doubles sum(0.0);
  for (size_t first = 0; first < count; first += run) {
    Doubles product(1.0);
    for (size_t i = first; i < lesser(count, first + run); i += kWidth) {
      const Doubles weight = load(weights + i);
      const Doubles reciprocal = load(reciprocals + i);
      (reciprocal * weight).store_aligned(reciprocals + i);
      product *= xsimd::select(weight > 0.0, reciprocal, Doubles(1.0));
      sum += xsimd::select(weight > 0.0, weight * load(peaks + i), Doubles(0.0));
    }
    sum -= logarithm(product) * (are_unit ? Doubles(1.0) : load(weights + first));
  }
  return xsimd::reduce_add(sum);
}

void find_best(const ComponentTable& table, size_t count, std::int32_t* labels) {
  const ComponentTable scores = table;
  for (size_t first = 0; first < count; first += kTileRows) {
    Doubles best[kVectors];
    Doubles label[kVectors];
    unrolled<kVectors>([&](size_t v) {
      best[v] = Doubles(-kInfinity<double>);
      label[v] = Doubles(-1.0);
    });
    Doubles number(0.0);
    for (size_t c = 0; c < scores.components; ++c, number += 1.0) {
      unrolled<kVectors>([&](size_t v) {
        const Doubles score = load(scores.values + c * scores.stride + first + v * kWidth);
        label[v] = xsimd::select(score > best[v], number, label[v]);
        best[v] = xsimd::max(best[v], score);
      });
    }
    alignas(64) double found[kTileRows];
    unrolled<kVectors>([&](size_t v) { label[v].store_aligned(found + v * kWidth); });
    for (size_t i = 0; i < lesser(kTileRows, count - first); ++i)
      labels[first + i] = static_cast<std::int32_t>(found[i]);
  }
}

void write_rows(const ComponentTable& given, const double* factors, size_t count, double* out) {
  const ComponentTable table = given;
  const size_t width = table.components;
  size_t first = 0;
  for (; width >= kWidth && first + kWidth <= count; first += kWidth) {
    for (size_t next = 0; next < width; next += kWidth) {
      const size_t c = lesser(next, width - kWidth);  // the last square overlaps the one before
      Doubles square[kWidth];
      unrolled<kWidth>([&](size_t i) {
        square[i] = load(table.values + (c + i) * table.stride + first) * load(factors + first);
      });
      transpose(square);
      unrolled<kWidth>([&](size_t i) { square[i].store_unaligned(out + (first + i) * width + c); });
    }
  }
  for (size_t c = 0; c < width; ++c) {
    for (size_t i = first; i < count; ++i)
      out[i * width + c] = table.values[c * table.stride + i] * factors[i];
  }
}

void polar_scales(double* squares, size_t count) {
  for (size_t i = 0; i < count; i += kWidth) {
    const Doubles square = load(squares + i);
    xsimd::sqrt(-2.0 * logarithm(square) / square).store_unaligned(squares + i);
  }
}

constexpr DensityKernels density_table() {
  return {load_tiles<float>,
          load_tiles<double>,
          copy_padded<float>,
          copy_padded<double>,
          unload_tiles,
          pack_triangle,
          whiten,
          score_full,
          score_aligned<true>,
          score_aligned<false>,
          exponentiate,
          finish_logarithms,
          weigh,
          find_best,
          write_rows,
          polar_scales};
}

}  // namespace

COVEY_DEFINE_KERNELS(DensityKernels, density_table);

}  // namespace covey::simd
