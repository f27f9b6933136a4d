#include "simd/distance_sum_kernels.hpp"

#include "simd/norm_lanes.hpp"
#include "simd/pair_kernels.hpp"

namespace covey::simd {
namespace {

constexpr size_t kWidth = kLanes<double>;
constexpr size_t kRows = kRegisters / 4;
constexpr size_t kVectors = 2;

// The divider alone would set the pace on few columns, so where there is a 14-bit reciprocal root, every
// other vector takes a series in its error instead, which is good to two units in the last place.
COVEY_INLINE Doubles root(Doubles squared, [[maybe_unused]] size_t turn) {
#ifdef __AVX512F__
  if (turn % 2 == 1) {
    const Doubles inverse = xsimd::min(xsimd::rsqrt(squared), Doubles(1e200));  // finite at 0
    const Doubles guess = squared * inverse;
    const Doubles error = xsimd::fnma(guess, inverse, Doubles(1.0));
    Doubles series = xsimd::fma(error, Doubles(5.0 / 16), Doubles(3.0 / 8));
    series = xsimd::fma(error, series, Doubles(0.5));
    return guess * xsimd::fma(error, series, Doubles(1.0));
  }
#endif
  return xsimd::sqrt(squared);
}

Doubles half_arc(Doubles squared_chord) {
  return xsimd::asin(xsimd::min(xsimd::sqrt(squared_chord) * 0.5, Doubles(1.0)));
}

template <Norm N>
COVEY_INLINE void reduced_tile(const double* const* row, size_t cols, const double* column,
                               Doubles (&totals)[kRows][kVectors]) {
  COVEY_UNROLL
  for (size_t i = 0; i < kRows * kVectors; ++i) {
    totals[i / kVectors][i % kVectors] =
        first_term<N>(load(column + i % kVectors * kWidth) - *row[i / kVectors]);
  }
  for (size_t j = 1; j < cols; ++j) {
    column += kPanelRows;
    COVEY_UNROLL
    for (size_t r = 0; r < kRows; ++r) {
      const Doubles value(row[r][j]);
      COVEY_UNROLL
      for (size_t v = 0; v < kVectors; ++v)
        totals[r][v] = accumulate<N, true>(totals[r][v], load(column + v * kWidth) - value);
    }
  }
}

template <Norm N, bool IsArc = false>
void sum(const double* rows, size_t count, size_t cols, const double* panel, size_t points,
         double* point_sums, double* row_sums) {
  alignas(64) double is_used[kPanelRows];
  for (size_t lane = 0; lane < kPanelRows; lane += kWidth) {
    const Doubles left(static_cast<double>(points) - static_cast<double>(lane));
    xsimd::select(lane_numbers<double>() < left, Doubles(1.0), Doubles(0.0)).store_aligned(is_used + lane);
  }
  for (size_t first = 0; first < count; first += kRows) {
    const double* row[kRows];
    Doubles across[kRows];
    COVEY_UNROLL
    for (size_t r = 0; r < kRows; ++r) {
      row[r] = rows + lesser(first + r, count - 1) * cols;
      across[r] = Doubles(0.0);
    }
    for (size_t lane = 0; lane < points; lane += kVectors * kWidth) {
      Doubles totals[kRows][kVectors];
      reduced_tile<N>(row, cols, panel + lane, totals);
      Doubles down[kVectors] = {Doubles(0.0), Doubles(0.0)};
      COVEY_UNROLL
      for (size_t r = 0; r < kRows; ++r) {
        if (first + r >= count) break;
        COVEY_UNROLL
        for (size_t v = 0; v < kVectors; ++v) {
          const Doubles distance = IsArc           ? half_arc(totals[r][v])
                                   : N == Norm::l2 ? root(totals[r][v], v)
                                                   : totals[r][v];
          down[v] += distance;
          across[r] = xsimd::fma(distance, load(is_used + lane + v * kWidth), across[r]);
        }
      }
      COVEY_UNROLL
      for (size_t v = 0; v < kVectors; ++v) {
        double* sums = point_sums + lane + v * kWidth;
        (load(sums) + down[v]).store_unaligned(sums);
      }
    }
    if (row_sums == nullptr) continue;
    COVEY_UNROLL
    for (size_t r = 0; r < kRows; r += kWidth) sum_each(across + r).store_unaligned(row_sums + first + r);
  }
}

constexpr DistanceSumKernels distance_sum_table() {
  return {{sum<Norm::l2>, sum<Norm::l1>, sum<Norm::linf>}, sum<Norm::l2, true>};
}

}  // namespace

COVEY_DEFINE_KERNELS(DistanceSumKernels, distance_sum_table);

}  // namespace covey::simd
