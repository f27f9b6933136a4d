#include "simd/linkage_kernels.hpp"

#include "simd/lanes.hpp"

namespace covey::simd {
namespace {

constexpr size_t kWidth = kLanes<double>;

std::uint32_t survey_row(const double* row, size_t i, size_t count, double* column_least,
                         double* column_row) {
  const auto number = static_cast<double>(i);
  Doubles least(kInfinity<double>);
  Doubles where(0.0);
  Doubles columns = lane_numbers<double>() + (number + 1);
  size_t j = i + 1;
  for (; j + kWidth <= count; j += kWidth, columns += static_cast<double>(kWidth)) {
    const Doubles values = load(row + j);
    where = xsimd::select(values < least, columns, where);
    least = xsimd::min(least, values);
    const auto is_less = values < load(column_least + j);
    if (xsimd::none(is_less)) continue;
    xsimd::min(values, load(column_least + j)).store_unaligned(column_least + j);
    xsimd::select(is_less, Doubles(number), load(column_row + j)).store_unaligned(column_row + j);
  }
  double best = xsimd::reduce_min(least);
  constexpr double kNoColumn = 0xFFFFFFFF;
  double column =
      j == i + 1 ? kNoColumn : xsimd::reduce_min(xsimd::select(least == best, where, Doubles(kNoColumn)));
  for (; j < count; ++j) {
    column = row[j] < best ? static_cast<double>(j) : column;
    best = lesser(best, row[j]);
    column_row[j] = row[j] < column_least[j] ? number : column_row[j];
    column_least[j] = lesser(column_least[j], row[j]);
  }
  return static_cast<std::uint32_t>(column);
}

template <Fold Kind>
void fold(const double* __restrict values, size_t count, double share, bool is_first,
          double* __restrict totals) {
  const auto folded = [&](Doubles total, Doubles value) {
    if constexpr (Kind == Fold::greatest) return xsimd::max(total, value);
    if constexpr (Kind == Fold::sum_of_roots) value = xsimd::sqrt(value);
    if constexpr (Kind == Fold::sum_of_squares) value *= value;
    return xsimd::fma(value, Doubles(share), total);
  };
  if (count < kWidth) {
    for (size_t j = 0; j < count; ++j)
      totals[j] = folded(Doubles(is_first ? 0.0 : totals[j]), Doubles(values[j])).get(0);
    return;
  }
  const auto at = [&](size_t j) {
    return folded(is_first ? Doubles(0.0) : load(totals + j), load(values + j));
  };
  const Doubles last = at(count - kWidth);  // It overlaps the one before.
  for (size_t j = 0; j + kWidth < count; j += kWidth) at(j).store_unaligned(totals + j);
  last.store_unaligned(totals + count - kWidth);
}

template <bool IsCorrected>
double squared(const double* a, const double* b, size_t cols) {
  const auto difference = [&](size_t j) {
    if constexpr (IsCorrected) return (load(a + j) - load(b + j)) + (load(a + cols + j) - load(b + cols + j));
    return load(a + j) - load(b + j);
  };
  // The last vector overlaps the one before.
  const auto overlap = static_cast<double>((kWidth - cols % kWidth) % kWidth);
  const Doubles last =
      xsimd::select(lane_numbers<double>() < overlap, Doubles(0.0), difference(cols - kWidth));
  Doubles sums(0.0);
  Doubles other_sums = last * last;  // Two chains of multiply-adds hide their latency.
  for (size_t j = 0; j + kWidth < cols; j += kWidth) {
    const Doubles values = difference(j);
    sums = std::exchange(other_sums, xsimd::fma(values, values, sums));
  }
  return xsimd::reduce_add(sums + other_sums);
}

template <size_t Rows, size_t Vectors>
COVEY_INLINE void min_plus_tile(const MinPlus& product, size_t i, size_t j) {
  Doubles least[Rows * Vectors];
  const auto place = [&](size_t t) {
    return product.out + (i + t / Vectors) * product.out_stride + j + t % Vectors * kWidth;
  };
  COVEY_UNROLL
  for (size_t t = 0; t < Rows * Vectors; ++t) least[t] = load(place(t));
  for (size_t k = 0; k < product.depth; ++k) {
    COVEY_UNROLL
    for (size_t t = 0; t < Rows * Vectors; ++t) {
      least[t] =
          xsimd::min(least[t], load(product.right + k * product.right_stride + j + t % Vectors * kWidth) +
                                   product.left[(i + t / Vectors) * product.left_stride + k]);
    }
  }
  COVEY_UNROLL
  for (size_t t = 0; t < Rows * Vectors; ++t) least[t].store_unaligned(place(t));
}

void min_plus(const MinPlus& given) {
  const MinPlus product = given;
  if (product.width < 2 * kWidth) {
    for (size_t i = 0; i < product.height; ++i) {
      double* out = product.out + i * product.out_stride;
      for (size_t k = 0; k < product.depth; ++k) {
        for (size_t j = 0; j < product.width; ++j) {
          out[j] = lesser(out[j], product.left[i * product.left_stride + k] +
                                      product.right[k * product.right_stride + j]);
        }
      }
    }
    return;
  }
  for (size_t first = 0; first < product.width; first += 2 * kWidth) {
    const size_t j = lesser(first, product.width - 2 * kWidth);  // Taking a minimum twice does no harm.
    size_t i = 0;
    for (; i + 4 <= product.height; i += 4) min_plus_tile<4, 2>(product, i, j);
    for (; i < product.height; ++i) min_plus_tile<1, 2>(product, i, j);
  }
}

bool all_within(const double* values, size_t count, double least, double most) {
  std::int64_t good = 0;
  for (size_t j = 0; j < count; ++j) good += (values[j] >= least ? 1 : 0) & (values[j] <= most ? 1 : 0);
  return static_cast<size_t>(good) == count;
}

constexpr LinkageKernels linkage_table() {
  return {survey_row,
          {fold<Fold::greatest>, fold<Fold::sum>, fold<Fold::sum_of_roots>, fold<Fold::sum_of_squares>},
          squared<false>,
          squared<true>,
          min_plus,
          all_within};
}

}  // namespace

COVEY_DEFINE_KERNELS(LinkageKernels, linkage_table);

}  // namespace covey::simd
