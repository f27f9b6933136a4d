#include "simd/moment_kernels.hpp"

#include "simd/lanes.hpp"

namespace covey::simd {
namespace {

constexpr size_t kWidth = kLanes<double>;
constexpr size_t kTileRows = 3 * kWidth;
constexpr size_t kMostNarrow = greater<size_t>(4, kWidth - 1);  // so that a wider row fills a vector
constexpr size_t kBand = kRegisters / 4;                        // rows of a matrix that are summed at once

constexpr size_t count_moments(Squares squares, size_t cols) {
  return 1 + cols +
         (squares == Squares::full       ? cols * (cols + 1) / 2
          : squares == Squares::diagonal ? cols
                                         : 0);
}

double weigh(const double* weights, const double* values, size_t count, double* factors) {
  Doubles sum(0.0);
  for (size_t i = 0; i < count; i += kWidth) {
    const Doubles weight = load(weights + i);
    (load(factors + i) * weight).store_aligned(factors + i);
    sum += xsimd::select(weight > 0.0, weight * load(values + i), Doubles(0.0));
  }
  return xsimd::reduce_add(sum);
}

template <Squares Kind, size_t Cols>
void add_across_rows(const RowTiles tiles, const Masses masses, const double* origins, double* partial_sums) {
  constexpr size_t kMoments = count_moments(Kind, Cols);
  for (size_t c = 0; c < masses.terms.components; ++c, origins += Cols, partial_sums += kMoments * kWidth) {
    const double* terms = masses.terms.values + c * masses.terms.stride;
    Doubles sums[kMoments];
    unrolled<kMoments>([&](size_t m) { sums[m] = load(partial_sums + m * kWidth); });
    for (size_t first = 0; first < tiles.rows; first += kTileRows) {
      for (size_t lane = 0; lane < kTileRows; lane += kWidth) {
        const Doubles mass = load(terms + first + lane) * load(masses.factors + first + lane);
        sums[0] += mass;
        Doubles gap[Cols];
        size_t m = 1 + Cols;
        COVEY_UNROLL
        for (size_t i = 0; i < Cols; ++i) {
          gap[i] = load(tiles.values + first * Cols + i * kTileRows + lane) - origins[i];
          const Doubles weighted = mass * gap[i];
          sums[1 + i] += weighted;
          if constexpr (Kind != Squares::none) {
            COVEY_UNROLL
            for (size_t j = 0; j < Cols; ++j) {
              if (j > i || (Kind == Squares::diagonal && j < i)) continue;
              sums[m] = xsimd::fma(weighted, gap[j], sums[m]);
              ++m;
            }
          }
        }
      }
    }
    unrolled<kMoments>([&](size_t m) { sums[m].store_aligned(partial_sums + m * kWidth); });
  }
}

void add_narrow(const RowTiles& tiles, const Masses& masses, const double* origins, Squares squares,
                double* partial_sums) {
  with_constant<kMostNarrow>(tiles.cols, [&](auto cols) {
    const auto add = squares == Squares::full       ? add_across_rows<Squares::full, cols()>
                     : squares == Squares::diagonal ? add_across_rows<Squares::diagonal, cols()>
                                                    : add_across_rows<Squares::none, cols()>;
    add(tiles, masses, origins, partial_sums);
  });
}

void fold_narrow(double* partial_sums, size_t count, const MomentLayout& layout, double* records) {
  const auto fold = [&](double& total) {
    total += xsimd::reduce_add(load(partial_sums));
    Doubles(0.0).store_aligned(partial_sums);
    partial_sums += kWidth;
  };
  for (size_t c = 0; c < count; ++c, records += layout.size) {
    fold(records[0]);
    for (size_t i = 0; i < layout.cols; ++i) fold(records[kMomentPadding + i]);
    double* second = records + kMomentPadding + layout.stride;
    for (size_t i = 0; i < layout.cols; ++i) {
      if (layout.squares == Squares::diagonal) fold(second[i]);
      for (size_t j = 0; layout.squares == Squares::full && j <= i; ++j) fold(second[i * layout.stride + j]);
    }
  }
}

size_t list_rows(const Masses& given, size_t component, double least, std::uint32_t* rows) {
  const Masses masses = given;
  const double* terms = masses.terms.values + component * masses.terms.stride;
  std::uint32_t* end = rows;
  for (size_t first = 0; first < masses.terms.rows; first += 8) {
    std::uint64_t mask = 0;
    unrolled<8 / kWidth>([&](size_t v) {
      const size_t i = first + v * kWidth;
      mask |= (load(terms + i) * load(masses.factors + i) > load(masses.weights + i) * least).mask()
              << v * kWidth;
    });
    end = append_set_lanes<8>(mask, first, end);
  }
  return static_cast<size_t>(end - rows);
}

// The rows of one component, with their masses.
struct Listed {
  PickedRows<double> rows;
  const double* terms;
  const double* factors;
};

// Sums `Count` vectors of columns from `begin` on; a last vector that would pass the end of the row overlaps
// the columns before it. For full squares it leaves the gaps, plain and weighted, in `staged`.
template <Squares Kind, size_t Count>
void add_columns(const Listed listed, const double* origin, size_t begin, const MomentLayout layout,
                 double* staged, double* record) {
  const size_t last = lesser(begin + (Count - 1) * kWidth, layout.cols - kWidth);
  const auto column = [&](size_t v) { return v + 1 < Count ? begin + v * kWidth : last; };
  const size_t stage_stride = layout.stride + kMomentPadding;
  Doubles centers[Count];
  Doubles firsts[Count];
  Doubles seconds[Count];
  unrolled<Count>([&](size_t v) {
    centers[v] = load(origin + column(v));
    firsts[v] = seconds[v] = Doubles(0.0);
  });
  Doubles total(0.0);
  for (size_t i = 0; i < listed.rows.count; ++i) {
    const size_t pick = listed.rows.picks[i];
    const double* row = listed.rows.data + static_cast<std::ptrdiff_t>(pick) * listed.rows.stride;
    const Doubles mass(listed.terms[pick] * listed.factors[pick]);
    total += mass;
    COVEY_UNROLL
    for (size_t v = 0; v < Count; ++v) {
      const Doubles gap = load(row + column(v)) - centers[v];
      const Doubles weighted = mass * gap;
      firsts[v] += weighted;
      if constexpr (Kind == Squares::diagonal) seconds[v] = xsimd::fma(weighted, gap, seconds[v]);
      if constexpr (Kind == Squares::full) {
        gap.store_unaligned(staged + i * stage_stride + column(v));
        weighted.store_unaligned(staged + (kMomentBatch + i) * stage_stride + column(v));
      }
    }
  }
  if (begin == 0)
    (load(record) + xsimd::select(lane_numbers<double>() == 0.0, total, Doubles(0.0))).store_aligned(record);
  unrolled<Count>([&](size_t v) {
    const auto is_new = lane_numbers<double>() >= static_cast<double>(begin + v * kWidth - column(v));
    const auto add = [&](double* to, Doubles sums) {
      (load(to) + xsimd::select(is_new, sums, Doubles(0.0))).store_unaligned(to);
    };
    add(record + kMomentPadding + column(v), firsts[v]);
    if constexpr (Kind == Squares::diagonal)
      add(record + kMomentPadding + layout.stride + column(v), seconds[v]);
  });
}

template <Squares Kind>
void add_all_columns(const Listed& listed, const double* origin, const MomentLayout& layout, double* staged,
                     double* record) {
  constexpr size_t kMost = kRegisters / 4;
  for (size_t begin = 0; begin < layout.cols; begin += kMost * kWidth) {
    with_constant<kMost>((layout.cols - begin + kWidth - 1) / kWidth, [&](auto count) {
      add_columns<Kind, count()>(listed, origin, begin, layout, staged, record);
    });
  }
}

// Adds the outer products of `count` staged rows to a patch of `Rows` by `Vectors` vectors.
template <size_t Rows, size_t Vectors>
void add_products(const double* weighted, const double* gaps, size_t count, size_t stride, double* patch) {
  Doubles sums[Rows][Vectors];
  unrolled<Rows * Vectors>([&](size_t at) { sums[at / Vectors][at % Vectors] = Doubles(0.0); });
  do {
    Doubles gap[Vectors];
    unrolled<Vectors>([&](size_t v) { gap[v] = load(gaps + v * kWidth); });
    COVEY_UNROLL
    for (size_t i = 0; i < Rows; ++i) {
      const Doubles entry(weighted[i]);
      COVEY_UNROLL
      for (size_t v = 0; v < Vectors; ++v) sums[i][v] = xsimd::fma(entry, gap[v], sums[i][v]);
    }
    gaps += stride + kMomentPadding;
    weighted += stride + kMomentPadding;
  } while (--count > 0);
  unrolled<Rows * Vectors>([&](size_t at) {
    double* to = patch + at / Vectors * stride + at % Vectors * kWidth;
    (load(to) + sums[at / Vectors][at % Vectors]).store_aligned(to);
  });
}

void add_lower_triangle(const double* gaps, size_t count, const MomentLayout& layout, double* matrix) {
  const double* weighted = gaps + kMomentBatch * (layout.stride + kMomentPadding);
  for (size_t row = 0; row < layout.cols; row += kBand) {
    const size_t end = lesser(layout.cols, row + kBand);
    for (size_t column = 0; column < end;) {
      const size_t left = (end - column + kWidth - 1) / kWidth;
      const size_t vectors = left == 4 ? 2 : lesser<size_t>(left, 3);  // a lone vector cannot hide latency
      with_constant<kBand>(end - row, [&](auto rows) {
        with_constant<3>(vectors, [&](auto width) {
          add_products<decltype(rows)::value, width()>(weighted + row, gaps + column, count, layout.stride,
                                                       matrix + row * layout.stride + column);
        });
      });
      column += vectors * kWidth;
    }
  }
}

void add_listed(const PickedRows<double>& rows, const double* terms, const double* factors,
                const double* origin, const MomentLayout& layout, double* scratch, double* record) {
  Listed listed{rows, terms, factors};
  if (layout.squares == Squares::none)
    return add_all_columns<Squares::none>(listed, origin, layout, scratch, record);
  if (layout.squares == Squares::diagonal)
    return add_all_columns<Squares::diagonal>(listed, origin, layout, scratch, record);
  for (size_t first = 0; first < rows.count; first += kMomentBatch) {
    listed.rows.picks = rows.picks + first;
    listed.rows.count = lesser(kMomentBatch, rows.count - first);
    add_all_columns<Squares::full>(listed, origin, layout, scratch, record);
    add_lower_triangle(scratch, listed.rows.count, layout, record + kMomentPadding + layout.stride);
  }
}

constexpr MomentKernels moment_table() {
  return {kMostNarrow, weigh, add_narrow, fold_narrow, list_rows, add_listed};
}

}  // namespace

COVEY_DEFINE_KERNELS(MomentKernels, moment_table);

}  // namespace covey::simd
