#include "simd/sieve_kernels.hpp"

#include "simd/screen_lanes.hpp"

namespace covey::simd {
namespace {

#ifdef COVEY_X86_64

using Mask = std::uint32_t;
constexpr size_t kWidth = kLanes<float>;

void coarsen(const float* panel, size_t cols, const float* origin, float scale, std::int32_t* out) {
  for (size_t lane = 0; lane < kPanelRows; lane += kWidth) {
    const auto moved = [&](size_t j) {  // Clipping keeps the squares finite.
      const Floats values = (load(panel + j * kPanelRows + lane) - origin[j]) * scale;
      return xsimd::clip(values, Floats(-kSieveRadius), Floats(kSieveRadius));
    };
    Floats squared(0.0F);
    for (size_t j = 0; j < cols; ++j) squared = xsimd::fma(moved(j), moved(j), squared);
    const Floats pull = kSieveRadius / xsimd::max(xsimd::sqrt(squared), Floats(kSieveRadius));
    const auto rounded = [&](size_t j) { return xsimd::nearbyint_as_int(moved(j) * pull); };
    Ints length(0);
    for (size_t j = 0; j < cols; j += 2) {
      const Ints word = (rounded(j) & Ints(0xFFFF)) | (j + 1 < cols ? rounded(j + 1) << 16 : Ints(0));
      word.store_unaligned(out + (1 + j / 2) * kPanelRows + lane);
      length = add_pair_products(word, word, length);
    }
    length.store_unaligned(out + lane);
  }
}

void scan(const Ball<std::int32_t>& ball, const std::int32_t* from, Mask rows, const std::int32_t* to,
          Mask lanes, Scan& out) {
  constexpr size_t kRows = kRegisters / 4;
  constexpr size_t kVectors = 2;
  constexpr std::int32_t kUnpulled = 22500 * 22500;
  const size_t end = (1 + (ball.cols + 1) / 2) * kPanelRows;
  Mask doubted = 0;
  out.rows = 0;
  for (size_t count = 0; rows != 0;) {
    unsigned row[kRows];
    const Mask group = rows;
    COVEY_UNROLL
    for (size_t r = 0; r < kRows; ++r, rows &= rows - 1) row[r] = lowest_bit(rows | 1U << 31);
    bool is_empty = true;
    Mask near[kRows] = {};
    Mask sure[kRows] = {};
    for (size_t lane = 0; lane < kPanelRows; lane += kVectors * kWidth) {
      Ints dots[kRows * kVectors];
      COVEY_UNROLL
      for (Ints& dot : dots) dot = Ints(0);
      for (size_t at = kPanelRows; at < end; at += kPanelRows) {
        const Ints points[kVectors] = {load(to + at + lane), load(to + at + lane + kWidth)};
        COVEY_UNROLL
        for (size_t i = 0; i < kRows * kVectors; ++i)
          dots[i] = add_pair_products(Ints((from + at)[row[i / kVectors]]), points[i % kVectors], dots[i]);
      }
      Ints least(INT32_MAX);  // Most groups find nothing, and this shows it.
      COVEY_UNROLL
      for (size_t r = 0; r < kRows; ++r) {
        COVEY_UNROLL
        for (size_t v = 0; v < kVectors; ++v) {
          Ints& dot = dots[r * kVectors + v];
          dot = load(to + lane + v * kWidth) - dot - dot + Ints(from[row[r]]);
          least = xsimd::min(least, dot);
        }
      }
      if (xsimd::none(least <= Ints(ball.outer))) continue;
      is_empty = false;
      COVEY_UNROLL
      for (size_t i = 0; i < kRows * kVectors; ++i) {
        const size_t first = lane + i % kVectors * kWidth;
        const Ints lengths = load(to + first);
        const Ints squared = dots[i];
        near[i / kVectors] |= static_cast<Mask>((squared <= Ints(ball.outer)).mask()) << first;
        sure[i / kVectors] |=
            static_cast<Mask>(((squared <= Ints(ball.inner)) & (lengths < Ints(kUnpulled))).mask()) << first;
      }
    }
    Mask left = is_empty ? 0 : group;
    for (size_t r = 0; r < kRows && left != 0; ++r, left &= left - 1) {
      const Mask mask = out.masks[count] = near[r] & lanes;
      doubted |= out.doubts[count] = from[row[r]] < kUnpulled ? mask & ~sure[r] : mask;
      out.rows |= Mask{mask != 0} << row[r];
      count += Mask{mask != 0};
    }
  }
  out.has_doubts = doubted != 0;
}

constexpr SieveKernels sieve_table() { return {coarsen, scan}; }

#else

constexpr SieveKernels sieve_table() { return {nullptr, nullptr}; }

#endif

}  // namespace

COVEY_DEFINE_KERNELS(SieveKernels, sieve_table);

}  // namespace covey::simd
