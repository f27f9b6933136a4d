// Norms across the lanes. Like lanes.hpp, only for kernel files.
#pragma once

#include "simd/lanes.hpp"
#include "simd/norm.hpp"

namespace covey::simd {
namespace {

/// Takes one more column into reduced distances. Unless `Fused`, it rounds exactly as the reference does.
template <Norm N, bool Fused, class T>
COVEY_INLINE Vec<T> accumulate(Vec<T> total, Vec<T> difference) {
  if constexpr (N == Norm::l1) {
    return total + xsimd::abs(difference);
  } else if constexpr (N == Norm::linf) {
    return xsimd::max(total, xsimd::abs(difference));
  } else if constexpr (Fused) {
    return xsimd::fma(difference, difference, total);
  } else {
    return total + difference * difference;
  }
}

/// The same for the first column.
template <Norm N, class T>
COVEY_INLINE Vec<T> first_term(Vec<T> difference) {
  return N == Norm::l2 ? difference * difference : xsimd::abs(difference);
}

/// A bit for each of 32 values that is at most `limit`, or at most its own entry of `limits`.
template <class T>
COVEY_INLINE std::uint32_t word_at_most(const T* values, T limit, const T* limits = nullptr) {
  std::uint32_t word = 0;
  COVEY_UNROLL
  for (size_t lane = 0; lane < 32; lane += kLanes<T>) {
    const Vec<T> most = limits == nullptr ? Vec<T>(limit) : xsimd::max(Vec<T>(limit), load(limits + lane));
    word |= static_cast<std::uint32_t>((load(values + lane) <= most).mask()) << lane;
  }
  return word;
}

}  // namespace
}  // namespace covey::simd
