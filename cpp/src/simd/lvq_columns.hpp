// The search of LVQ1 and OLVQ1 with a few short prototypes, which stay in registers, across the lanes. Their
// distances are the reference ones, so a step costs the same however close repulsion has crowded them. Only
// lvq_kernels.cpp includes this.
#pragma once

#include "simd/lanes.hpp"
#include "simd/lvq_batch.hpp"
#include "simd/lvq_kernels.hpp"

namespace covey::simd {
namespace {

/// It has the interface of `Batch<Goal::nearest>`.
template <size_t Cols, size_t Vectors>
class Columns {
 public:
  Columns(const Codebook& book, const LvqScratch& scratch, double /*rate*/)
      : book_(book), squares_(scratch.exact_squares) {}

  COVEY_INLINE void begin(const std::int32_t* /*labels*/) {
    unrolled<Cols * Vectors>([&](size_t i) { values_[i / Vectors][i % Vectors] = load(place_of(i)); });
  }

  COVEY_INLINE void end() const {
    unrolled<Cols * Vectors>([&](size_t i) { values_[i / Vectors][i % Vectors].store_aligned(place_of(i)); });
  }

  // A key is a square whose last bits are replaced by the prototype's number, so one minimum finds both.
  COVEY_INLINE Choice choose(const Row& row) {
    Doubles least;
    Doubles least_key;
    COVEY_UNROLL
    for (size_t v = 0; v < Vectors; ++v) {
      Doubles sum;
      COVEY_UNROLL
      for (size_t j = 0; j < Cols; ++j) {
        const Doubles difference = row.values[j] - values_[j][v];
        sum = j == 0 ? difference * difference : sum + difference * difference;
      }
      sum.store_aligned(squares_ + v * kWidth);
      const Doubles key = xsimd::bitwise_cast<double>(
          (xsimd::bitwise_cast<std::uint64_t>(sum) & Bits(~kNumberBits)) | numbers(v));
      least = v == 0 ? sum : xsimd::min(least, sum);
      least_key = v == 0 ? key : xsimd::min(least_key, key);
    }
    chosen_ = xsimd::bitwise_cast<std::uint64_t>(least_in_all_lanes(least_key)) & Bits(kNumberBits);
    size_t nearest = chosen_.get(0);
    // The lost bits seldom matter, and the processor runs on while this is checked.
    if (xsimd::any(least < Doubles(squares_[nearest]))) {
      nearest = 0;
      for (size_t c = 1; c < book_.count; ++c) nearest = squares_[c] < squares_[nearest] ? c : nearest;
      chosen_ = Bits(nearest);
    }
    return {nearest, 0};
  }

  // Every lane works out its own move while the choice is being made, and only the chosen one keeps it.
  COVEY_INLINE void attract_or_repel(size_t /*nearest*/, const Row& row, double rate) {
    COVEY_UNROLL
    for (size_t v = 0; v < Vectors; ++v) {
      const auto is_moved = xsimd::batch_bool_cast<double>(numbers(v) == chosen_);
      const auto is_own = load_as<double>(book_.labels + v * kWidth) == static_cast<double>(row.label);
      const Doubles step = xsimd::select(is_own, Doubles(rate), Doubles(-rate));
      COVEY_UNROLL
      for (size_t j = 0; j < Cols; ++j) {
        const Doubles moved = values_[j][v] + (row.values[j] - values_[j][v]) * step;
        const Doubles fenced =
            xsimd::min(xsimd::max(moved, Doubles(book_.lowest[j])), Doubles(book_.highest[j]));
        values_[j][v] = xsimd::select(is_moved, fenced, values_[j][v]);
      }
    }
  }

 private:
  using Bits = Vec<std::uint64_t>;
  static constexpr size_t kWidth = kLanes<double>;
  static constexpr std::uint64_t kNumberBits = kMaxLanes - 1;

  static COVEY_INLINE Bits numbers(size_t v) { return lane_numbers<std::uint64_t>() + Bits(v * kWidth); }
  double* place_of(size_t i) const { return book_.values + i / Vectors * book_.slots + i % Vectors * kWidth; }

  const Codebook book_;
  double* const squares_;
  Doubles values_[Cols][Vectors];
  Bits chosen_;  // the last choice, in every lane
};

}  // namespace
}  // namespace covey::simd
