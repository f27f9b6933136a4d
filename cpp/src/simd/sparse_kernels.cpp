#include "simd/sparse_kernels.hpp"

#include "simd/lanes.hpp"
#include "simd/screen_kernels.hpp"

namespace covey::simd {
namespace {

// Calls `use(first, dots)` with a row's dot products for each vector's worth of centres.
template <class T, class Index, class Value, class Use>
COVEY_INLINE void for_each_dots(const Index* columns, const Value* values, size_t stored, const T* by_column,
                                size_t centers, const Use& use) {
  constexpr size_t kWidth = kLanes<T>;
  constexpr size_t kMostVectors = 8;
  for (size_t first = 0; first < centers; first += kMostVectors * kWidth) {
    with_constant<kMostVectors>((centers - first + kWidth - 1) / kWidth, [&](auto size) {
      constexpr size_t kVectors = size();
      constexpr size_t kRuns = kVectors == 1   ? 4
                               : kVectors <= 3 ? 2
                                               : 1;  // enough sums to hide their latency
      Vec<T> sums[kRuns][kVectors];
      unrolled<kRuns * kVectors>([&](size_t i) { sums[i / kVectors][i % kVectors] = Vec<T>(T{0}); });
      const auto add = [&](size_t i, Vec<T>* to) {
        const T* column = by_column + static_cast<size_t>(columns[i]) * centers + first;
        const Vec<T> value(static_cast<T>(values[i]));
        unrolled<kVectors>([&](size_t v) { to[v] = xsimd::fma(value, load(column + v * kWidth), to[v]); });
      };
      size_t i = 0;
      for (; i + kRuns <= stored; i += kRuns) unrolled<kRuns>([&](size_t run) { add(i + run, sums[run]); });
      for (; i < stored; ++i) add(i, sums[0]);
      unrolled<kVectors>([&](size_t v) {
        for (size_t run = 1; run < kRuns; ++run) sums[0][v] += sums[run][v];
        use(first + v * kWidth, sums[0][v]);
      });
    });
  }
}

template <class T>
void dots(const size_t* columns, const double* values, size_t stored, const T* by_column, size_t centers,
          double* out) {
  for_each_dots(columns, values, stored, by_column, centers,
                [&](size_t first, Vec<T> sums) { store_as(sums, out + first); });
}

// Writes the scaled values as float32, and returns their squared norm.
template <class T>
COVEY_INLINE float narrow(const T* values, size_t stored, double scale, float* __restrict out) {
  if (scale == 1) {
    for (size_t i = 0; i < stored; ++i) out[i] = static_cast<float>(values[i]);
  } else {
    for (size_t i = 0; i < stored; ++i) out[i] = static_cast<float>(values[i] * scale);
  }
  Floats(0.0F).store_unaligned(out + stored);
  Floats sum(0.0F);
  for (size_t i = 0; i < stored; i += kLanes<float>) sum = xsimd::fma(load(out + i), load(out + i), sum);
  return xsimd::reduce_add(sum);
}

template <class T, class Index>
void screen(const SparseRows<T, Index>& given, const SparseScreen& given_centers, float* scratch,
            std::int32_t* labels, double* leads) {
  const SparseRows<T, Index> rows = given;
  const SparseScreen centers = given_centers;
  for (size_t i = 0; i < rows.count; ++i) {
    const size_t row = rows.first + rows.picks[i];
    const Index* start = rows.row_starts + (rows.subset != nullptr ? rows.subset[row] : row);
    const auto stored = static_cast<size_t>(start[1] - start[0]);
    const float norm =
        narrow(rows.values + *start, stored, rows.scales != nullptr ? rows.scales[row] : 1, scratch);
    Floats least(kInfinity<float>);
    Floats second = least;
    Ints first_center(0);
    for_each_dots(rows.columns + *start, scratch, stored, centers.by_column, centers.count,
                  [&](size_t first, Floats sums) {
                    const Floats score = xsimd::fma(sums, Floats(-2.0F), load(centers.norms + first));
                    first_center = xsimd::select(xsimd::batch_bool_cast<std::int32_t>(score < least),
                                                 Ints(static_cast<std::int32_t>(first)), first_center);
                    second = xsimd::min(second, xsimd::max(least, score));
                    least = xsimd::min(least, score);
                  });
    const Floats best = least_in_all_lanes(least);
    const unsigned lane = lowest_bit((least == best).mask() | std::uint64_t{1} << (kLanes<float> - 1));
    const Floats others =
        least_in_all_lanes(xsimd::select(lane_numbers<float>() == static_cast<float>(lane), second, least));
    alignas(64) std::int32_t first_centers[kLanes<float>];
    first_center.store_aligned(first_centers);
    labels[i] = first_centers[lane] + static_cast<std::int32_t>(lane);

    // A squared distance is off by at most this share of ‖x‖² + ‖c‖², which is at most 3‖x‖² + 2d².
    const float error = static_cast<float>(stored + 16) * 0x1p-23F;
    const float slack = 3 * error * norm + kScreenUnderflow;
    const Floats upper = xsimd::sqrt(xsimd::max(best + norm, Floats(0.0F)) * (1 + 3 * error) + 1.25F * slack);
    const Floats lower =
        xsimd::sqrt(xsimd::max((others + norm) * (1 - 3 * error) - 1.25F * slack, Floats(0.0F)));
    leads[i] = norm < kLargestScreenNorm && error < 0.01F ? (lower - upper).get(0) : 0;
  }
}

template <class T>
constexpr SparseKernels<T> sparse_table() {
  return {dots<T>};
}

template <class Table>
constexpr Table screen_table() {
  return {screen};
}

}  // namespace

COVEY_DEFINE_KERNELS(SparseKernels<float>, sparse_table<float>);
COVEY_DEFINE_KERNELS(SparseKernels<double>, sparse_table<double>);
COVEY_DEFINE_KERNELS(FloatScreenKernels32, screen_table<FloatScreenKernels32>);
COVEY_DEFINE_KERNELS(FloatScreenKernels64, screen_table<FloatScreenKernels64>);
COVEY_DEFINE_KERNELS(DoubleScreenKernels32, screen_table<DoubleScreenKernels32>);
COVEY_DEFINE_KERNELS(DoubleScreenKernels64, screen_table<DoubleScreenKernels64>);

}  // namespace covey::simd
