#include "simd/sparse_kernels.hpp"

#include "simd/lanes.hpp"

namespace covey::simd {
namespace {

void dots(const size_t* columns, const double* values, size_t stored, const double* by_column, size_t centers,
          double* out) {
  constexpr size_t kWidth = kLanes<double>;
  constexpr size_t kMostVectors = 8;
  for (size_t first = 0; first < centers; first += kMostVectors * kWidth) {
    with_constant<kMostVectors>((centers - first + kWidth - 1) / kWidth, [&](auto vectors) {
      Doubles sums[vectors()];
      for (Doubles& sum : sums) sum = Doubles(0.0);
      for (size_t i = 0; i < stored; ++i) {
        const double* column = by_column + columns[i] * centers + first;
        COVEY_UNROLL
        for (size_t v = 0; v < decltype(vectors)::value; ++v)
          sums[v] = xsimd::fma(Doubles(values[i]), load(column + v * kWidth), sums[v]);
      }
      for (size_t v = 0; v < vectors; ++v) sums[v].store_unaligned(out + first + v * kWidth);
    });
  }
}

constexpr SparseKernels sparse_table() { return {dots}; }

}  // namespace

COVEY_DEFINE_KERNELS(SparseKernels, sparse_table);

}  // namespace covey::simd
