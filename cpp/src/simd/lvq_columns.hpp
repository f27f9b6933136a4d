// The search of LVQ1 and OLVQ1 with few or short prototypes, which lie across the lanes in float64. Their
// distances are the reference ones, so a step costs the same however close repulsion has crowded them. Only
// lvq_kernels.cpp includes this.
#pragma once

#include "simd/lanes.hpp"
#include "simd/lvq_batch.hpp"
#include "simd/lvq_kernels.hpp"

namespace covey::simd {
namespace {

/// It has the interface of `Batch<Goal::nearest>`.
class Columns {
 public:
  Columns(const Codebook& book, const LvqScratch& scratch, double /*rate*/)
      : book_(book),
        squares_(scratch.exact_squares),
        moves_all_(book.count <= kWidth || book.count * book.cols <= 12 * kWidth) {
    while (number_bits_ < book.slots - 1) number_bits_ = 2 * number_bits_ + 1;
  }

  void begin(const std::int32_t* /*labels*/) const {}
  void end() const {}

  // A key is a square whose last bits are replaced by the prototype's number, so one minimum finds both.
  COVEY_INLINE Choice choose(const Row& row) {
    const auto key = [&](Doubles squares, size_t first) {
      return xsimd::bitwise_cast<double>((xsimd::bitwise_cast<std::uint64_t>(squares) & Bits(~number_bits_)) |
                                         numbers(first));
    };
    Doubles least = measure(row, 0);
    Doubles keys = key(least, 0);
    for (size_t first = kWidth; first < book_.count; first += kWidth) {
      const Doubles squares = measure(row, first);
      least = xsimd::min(least, squares);
      keys = xsimd::min(keys, key(squares, first));
    }
    chosen_ = xsimd::bitwise_cast<std::uint64_t>(least_in_all_lanes(keys)) & Bits(number_bits_);
    size_t nearest = chosen_.get(0);
    // The lost bits seldom matter, and the processor runs on while this is checked.
    if (xsimd::any(least < Doubles(squares_[nearest]))) {
      nearest = 0;
      for (size_t c = 1; c < book_.count; ++c) nearest = squares_[c] < squares_[nearest] ? c : nearest;
      chosen_ = Bits(nearest);
    }
    return {nearest, 0};
  }

  // Every lane works out its own move, and only the chosen one keeps it. With few vectors, doing so for all
  // of them is quicker than waiting for the choice.
  COVEY_INLINE void attract_or_repel(size_t nearest, const Row& row, double rate) const {
    if (!moves_all_) return move_vector(nearest / kWidth * kWidth, row, rate);
    for (size_t first = 0; first < book_.count; first += kWidth) move_vector(first, row, rate);
  }

 private:
  using Bits = Vec<std::uint64_t>;
  static constexpr size_t kWidth = kLanes<double>;

  static COVEY_INLINE Bits numbers(size_t first) { return lane_numbers<std::uint64_t>() + Bits(first); }

  COVEY_INLINE Doubles measure(const Row& row, size_t first) const {
    const double* column = book_.values + first;
    Doubles difference = row.values[0] - load(column);
    Doubles sum = difference * difference;
    for (size_t j = 1; j < book_.cols; ++j) {
      difference = row.values[j] - load(column += book_.slots);
      sum += difference * difference;
    }
    sum.store_aligned(squares_ + first);
    return sum;
  }

  COVEY_INLINE void move_vector(size_t first, const Row& row, double rate) const {
    const auto is_moved = xsimd::batch_bool_cast<double>(numbers(first) == chosen_);
    const Doubles step =
        xsimd::select(load_as<double>(book_.labels + first) == static_cast<double>(row.label), Doubles(rate),
                      Doubles(-rate));
    double* column = book_.values + first;
    size_t j = 0;
    do {
      const Doubles old = load(column);
      const Doubles moved = old + (row.values[j] - old) * step;
      const Doubles fenced =
          xsimd::min(xsimd::max(moved, Doubles(book_.lowest[j])), Doubles(book_.highest[j]));
      xsimd::select(is_moved, fenced, old).store_aligned(column);
      column += book_.slots;
    } while (++j < book_.cols);
  }

  const Codebook book_;
  double* const squares_;
  const bool moves_all_;
  std::uint64_t number_bits_ = 0;
  Bits chosen_;  // the last choice, in every lane
};

}  // namespace
}  // namespace covey::simd
