#include "simd/sparse_kernels.hpp"

#include "simd/lanes.hpp"

namespace covey::simd {
namespace {

template <class T>
void dots(const size_t* columns, const double* values, size_t stored, const T* by_column, size_t centers,
          double* out) {
  constexpr size_t kWidth = kLanes<T>;
  constexpr size_t kMostVectors = 8;
  for (size_t first = 0; first < centers; first += kMostVectors * kWidth) {
    with_constant<kMostVectors>((centers - first + kWidth - 1) / kWidth, [&](auto size) {
      constexpr size_t kVectors = size();
      Vec<T> sums[kVectors];
      for (Vec<T>& sum : sums) sum = Vec<T>(T{0});
      for (size_t i = 0; i < stored; ++i) {
        const T* column = by_column + columns[i] * centers + first;
        const Vec<T> value(static_cast<T>(values[i]));
        COVEY_UNROLL
        for (size_t v = 0; v < kVectors; ++v) sums[v] = xsimd::fma(value, load(column + v * kWidth), sums[v]);
      }
      alignas(64) T totals[kVectors * kWidth];
      for (size_t v = 0; v < kVectors; ++v) sums[v].store_aligned(totals + v * kWidth);
      for (size_t i = 0; i < kVectors * kWidth; ++i) out[first + i] = totals[i];
    });
  }
}

template <class T>
constexpr SparseKernels<T> sparse_table() {
  return {dots<T>};
}

}  // namespace

COVEY_DEFINE_KERNELS(SparseKernels<float>, sparse_table<float>);
COVEY_DEFINE_KERNELS(SparseKernels<double>, sparse_table<double>);

}  // namespace covey::simd
