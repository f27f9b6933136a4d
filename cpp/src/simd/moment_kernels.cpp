#include "simd/moment_kernels.hpp"

#include "simd/lanes.hpp"

namespace covey::simd {
namespace {

constexpr size_t kWidth = kLanes<double>;
constexpr size_t kTileRows = kTileVectors * kWidth;
constexpr size_t kMostNarrow = kWidth == 8 ? 12 : 10;
constexpr size_t kBand = kRegisters / 4;  // rows of a matrix that are summed at once

// Partial sums start with the mass. Then each column has its first moment and its second moments.
constexpr size_t moments_before(Squares squares, size_t column) {
  const size_t seconds = squares == Squares::full ? column * (column + 1) / 2 : column;
  return 1 + column + (squares == Squares::none ? 0 : seconds);
}

// One component's share of the rows.
struct Across {
  RowTiles tiles;
  const double* terms;
  const double* factors;
  const double* origin;
};

// Sums the moments of columns `From` to `To`, counted from column `skipped`.
template <Squares Kind, size_t From, size_t To>
void add_across_rows(const Across& given, size_t skipped, double* partial_sums) {
  constexpr size_t kMoments = moments_before(Kind, To) - moments_before(Kind, From);
  const Across rows = given;
  double* band = partial_sums + moments_before(Kind, skipped + From) * kWidth;
  Doubles total(0.0);
  Doubles sums[kMoments];
  unrolled<kMoments>([&](size_t m) { sums[m] = load(band + m * kWidth); });
  const double* tile = rows.tiles.values + skipped * kTileRows;
  for (size_t first = 0; first < rows.tiles.rows; first += kTileRows, tile += rows.tiles.cols * kTileRows) {
    for (size_t lane = 0; lane < kTileRows; lane += kWidth) {
      const Doubles mass = load(rows.terms + first + lane) * load(rows.factors + first + lane);
      if constexpr (From == 0) total += mass;
      Doubles weighted[To];
      // From the last column back, so that each gap meets every column that needs it at once.
      COVEY_UNROLL
      for (size_t back = 1; back <= To; ++back) {
        const size_t j = To - back;
        const Doubles gap = load(tile + j * kTileRows + lane) - rows.origin[skipped + j];
        COVEY_UNROLL
        for (size_t i = From; i < To; ++i) {
          Doubles* moments = sums + (moments_before(Kind, i) - moments_before(Kind, From));
          if (i == j) moments[0] += weighted[i] = mass * gap;
          if (Kind == Squares::full && i >= j) moments[1 + j] = xsimd::fma(weighted[i], gap, moments[1 + j]);
          if (Kind == Squares::diagonal && i == j) moments[1] = xsimd::fma(weighted[i], gap, moments[1]);
        }
      }
    }
  }
  unrolled<kMoments>([&](size_t m) { sums[m].store_aligned(band + m * kWidth); });
  if (From + skipped == 0) (load(partial_sums) + total).store_aligned(partial_sums);
}

// The end of the widest band of columns whose full moments fit in registers.
constexpr size_t band_end(size_t from) {
  size_t to = from + 1;
  while (to < kMostNarrow &&
         moments_before(Squares::full, to + 1) - moments_before(Squares::full, from) + (to + 1 - from) + 2 <=
             kRegisters)
    ++to;
  return to;
}

template <Squares Kind, size_t From = 0>
void add_bands(const Across& rows, double* partial_sums) {
  if constexpr (Kind == Squares::full) {
    constexpr size_t kTo = band_end(From);
    with_constant<kTo - From>(rows.tiles.cols - From, [&](auto count) {
      add_across_rows<Kind, From, From + count()>(rows, 0, partial_sums);
    });
    if constexpr (kTo < kMostNarrow) {
      if (rows.tiles.cols > kTo) add_bands<Kind, kTo>(rows, partial_sums);
    }
  } else {
    for (size_t j = 0; j < rows.tiles.cols; j += 4) {
      with_constant<4>(rows.tiles.cols - j,
                       [&](auto count) { add_across_rows<Kind, 0, count()>(rows, j, partial_sums); });
    }
  }
}

void add_narrow(const RowTiles& tiles, const Masses& masses, const double* origins, Squares squares,
                double* partial_sums) {
  const auto add = squares == Squares::full       ? add_bands<Squares::full>
                   : squares == Squares::diagonal ? add_bands<Squares::diagonal>
                                                  : add_bands<Squares::none>;
  for (size_t c = 0; c < masses.terms.components; ++c) {
    add({tiles, masses.terms.values + c * masses.terms.stride, masses.factors, origins + c * tiles.cols},
        partial_sums + c * moments_before(squares, tiles.cols) * kWidth);
  }
}

void fold_narrow(double* partial_sums, size_t count, const MomentLayout& layout, double* records) {
  const auto fold = [&](double& total) {
    total += xsimd::reduce_add(load(partial_sums));
    Doubles(0.0).store_aligned(partial_sums);
    partial_sums += kWidth;
  };
  for (size_t c = 0; c < count; ++c, records += layout.size) {
    fold(records[0]);
    double* second = records + kMomentPadding + layout.stride;
    for (size_t i = 0; i < layout.cols; ++i) {
      fold(records[kMomentPadding + i]);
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

// Sums `Count` vectors of columns from `begin` on. For full squares it leaves the gaps, plain and weighted,
// in `staged`.
template <Squares Kind, size_t Count>
void add_columns(const Listed listed, const double* origin, size_t begin, const MomentLayout layout,
                 double* staged, double* record) {
  const auto column = [&](size_t v) { return begin + v * kWidth; };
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
        gap.store_aligned(staged + i * stage_stride + column(v));
        weighted.store_aligned(staged + (kMomentBatch + i) * stage_stride + column(v));
      }
    }
  }
  if (begin == 0)
    (load(record) + xsimd::select(lane_numbers<double>() == 0.0, total, Doubles(0.0))).store_aligned(record);
  unrolled<Count>([&](size_t v) {
    const auto add = [](double* to, Doubles sums) { (load(to) + sums).store_aligned(to); };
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

template <size_t Rows, size_t Vectors>
void add_patch(const Products& given, size_t row, size_t column) {
  const Products products = given;
  const double* left = products.left + row;
  const double* right = products.right + column;
  double* patch = products.out + row * products.out_stride + column;
  Doubles sums[Rows][Vectors];
  unrolled<Rows * Vectors>([&](size_t at) { sums[at / Vectors][at % Vectors] = Doubles(0.0); });
  size_t count = products.count;
  do {
    Doubles values[Vectors];
    unrolled<Vectors>([&](size_t v) { values[v] = load(right + v * kWidth); });
    COVEY_UNROLL
    for (size_t i = 0; i < Rows; ++i) {
      const Doubles entry(left[i]);
      COVEY_UNROLL
      for (size_t v = 0; v < Vectors; ++v) sums[i][v] = xsimd::fma(entry, values[v], sums[i][v]);
    }
    left += products.stride;
    right += products.stride;
  } while (--count > 0);
  unrolled<Rows * Vectors>([&](size_t at) {
    double* to = patch + at / Vectors * products.out_stride + at % Vectors * kWidth;
    (load(to) + sums[at / Vectors][at % Vectors]).store_aligned(to);
  });
}

void add_products(const Products& products) {
  for (size_t column = 0; column < products.cols;) {
    const size_t left = (products.cols - column + kWidth - 1) / kWidth;
    const size_t vectors = left == 4 ? 2 : lesser<size_t>(left, 3);  // a lone vector cannot hide latency
    for (size_t row = 0; row < products.rows; row += kBand) {
      with_constant<kBand>(products.rows - row, [&](auto rows) {
        with_constant<3>(
            vectors, [&](auto width) { add_patch<decltype(rows)::value, width()>(products, row, column); });
      });
    }
    column += vectors * kWidth;
  }
}

void add_lower_triangle(const double* gaps, size_t count, const MomentLayout& layout, double* matrix) {
  const size_t stride = layout.stride + kMomentPadding;
  for (size_t row = 0; row < layout.cols; row += kBand) {
    const size_t rows = lesser(kBand, layout.cols - row);
    add_products({gaps + kMomentBatch * stride + row, gaps, stride, count, matrix + row * layout.stride,
                  layout.stride, rows, row + rows});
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
  return {kMostNarrow, add_narrow, fold_narrow, list_rows, add_listed, add_products};
}

}  // namespace

COVEY_DEFINE_KERNELS(MomentKernels, moment_table);

}  // namespace covey::simd
