#include "simd/select_kernels.hpp"

#include "simd/norm_lanes.hpp"

namespace covey::simd {
namespace {

constexpr size_t kWidth = kLanes<double>;

template <class T>
void at_most(const T* values, size_t count, T limit, const T* limits, std::uint32_t* words) {
  size_t i = 0;
  for (; i + 32 <= count; i += 32)
    *words++ = word_at_most(values + i, limit, limits == nullptr ? nullptr : limits + i);
  if (i < count) *words = 0;
  for (; i < count; ++i)
    *words |= std::uint32_t{values[i] <= (limits == nullptr ? limit : greater(limit, limits[i]))} << i % 32;
}

// Copies the values on one side of a limit, without a branch. `out` may be `values`.
template <bool IsBelow>
size_t filter(const double* values, size_t count, double limit, double* out) {
  size_t kept = 0;
  size_t i = 0;
#ifdef __AVX512F__
  for (; i + kWidth <= count; i += kWidth) {
    const Doubles some = load(values + i);
    const auto mask = static_cast<__mmask8>((IsBelow ? some < Doubles(limit) : some > Doubles(limit)).mask());
    Doubles(_mm512_mask_compress_pd(some, mask, some)).store_unaligned(out + kept);
    kept += static_cast<size_t>(_mm_popcnt_u32(mask));
  }
#endif
  for (; i < count; ++i) {
    const double value = out[kept] = values[i];
    kept += (IsBelow ? value < limit : value > limit) ? 1 : 0;
  }
  return kept;
}

COVEY_INLINE Doubles count_if(Doubles::batch_bool_type is_counted, Doubles counts) {
  return xsimd::select(is_counted, counts + 1.0, counts);
}

// Of a few values, the one at `place` is the greatest that has no more than `place` below it.
template <size_t Vectors>
COVEY_INLINE double nth_by_ranks(const double* values, size_t count, size_t place) {
  Doubles own[Vectors];
  Doubles ranks[Vectors];
  COVEY_UNROLL
  for (size_t v = 0; v < Vectors; ++v) {
    own[v] = load(values + v * kWidth);
    ranks[v] = Doubles(0.0);
  }
  for (size_t i = 0; i < count; ++i) {
    COVEY_UNROLL
    for (size_t v = 0; v < Vectors; ++v) ranks[v] = count_if(Doubles(values[i]) < own[v], ranks[v]);
  }
  Doubles best(-kInfinity<double>);
  COVEY_UNROLL
  for (size_t v = 0; v < Vectors; ++v)
    best = xsimd::select(ranks[v] <= Doubles(static_cast<double>(place)), xsimd::max(best, own[v]), best);
  return xsimd::reduce_max(best);
}

// Quickselect, which counts first and then copies only the side that it needs.
double nth(const double* values, size_t count, size_t place, double* scratch) {
  constexpr size_t kFew = 4;
  for (std::uint32_t state = 1; count > kFew * kWidth; values = scratch) {
    const auto draw = [&] {
      return values[std::uint64_t{state = state * 1664525U + 1013904223U} * count >> 32];
    };
    const double a = draw();
    const double b = draw();
    const double pivot = greater(lesser(a, b), lesser(greater(a, b), draw()));
    Doubles counts(0.0);
    size_t i = 0;
    for (; i + kWidth <= count; i += kWidth) counts = count_if(load(values + i) < Doubles(pivot), counts);
    auto below = static_cast<size_t>(xsimd::reduce_add(counts));
    for (; i < count; ++i) below += values[i] < pivot ? 1 : 0;
    if (place < below) {
      count = filter<true>(values, count, pivot, scratch);
      continue;
    }
    const size_t above = filter<false>(values, count, pivot, scratch);
    if (place < count - above) return pivot;
    place -= count - above;
    count = above;
  }
  for (size_t i = 0; values != scratch && i < count; ++i) scratch[i] = values[i];
  Doubles(kInfinity<double>).store_unaligned(scratch + count);
  double found = 0;
  with_constant<kFew>((count + kWidth - 1) / kWidth,
                      [&](auto size) { found = nth_by_ranks<size()>(scratch, count, place); });
  return found;
}

size_t keep_below(double* values, size_t count, double limit) {
  return filter<true>(values, count, limit, values);
}

template <class T>
constexpr LimitKernels<T> limit_table() {
  return {at_most<T>};
}

constexpr SelectKernels select_table() { return {nth, keep_below}; }

}  // namespace

COVEY_DEFINE_KERNELS(LimitKernels<float>, limit_table<float>);
COVEY_DEFINE_KERNELS(LimitKernels<double>, limit_table<double>);
COVEY_DEFINE_KERNELS(SelectKernels, select_table);

}  // namespace covey::simd
