// Sets of up to 64 things, held as the bits of a word. Not for kernel files (see simd/lanes.hpp).
#pragma once

#include <cstddef>
#include <cstdint>

#ifdef _MSC_VER
#include <intrin.h>
#endif

namespace covey {

/// The position of the lowest set bit of a word that is not zero.
inline std::uint32_t first_bit(std::uint64_t bits) {
#ifdef _MSC_VER
  unsigned long position = 0;
  _BitScanForward64(&position, bits);
  return position;
#else
  return static_cast<std::uint32_t>(__builtin_ctzll(bits));
#endif
}

/// Inline, because baseline x86-64 has no instruction for it and the compiler's builtin would be a call.
constexpr std::uint32_t count_bits(std::uint32_t bits) {
  bits -= bits >> 1 & 0x55555555U;
  bits = (bits & 0x33333333U) + (bits >> 2 & 0x33333333U);
  return ((bits + (bits >> 4)) & 0x0F0F0F0FU) * 0x01010101U >> 24;
}

/// The lowest `count` bits, up to 32.
constexpr std::uint32_t low_bits(std::size_t count) {
  return static_cast<std::uint32_t>((std::uint64_t{1} << count) - 1);
}

constexpr bool has_bit(std::uint32_t bits, std::uint32_t position) { return (bits >> position & 1U) != 0; }

/// Calls `body(position)` for each set bit, lowest first.
template <class Word, class Body>
void for_each_bit(Word bits, const Body& body) {
  for (; bits != 0; bits &= bits - 1) body(first_bit(bits));
}

}  // namespace covey
