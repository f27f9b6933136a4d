// CF-tree nodes for few columns: entries lie across the lanes, and their distances are the reference ones.
// Part of cf_kernels.cpp.
#pragma once

#include "simd/cf_kernels.hpp"
#include "simd/lanes.hpp"

namespace covey::simd {
namespace {

template <size_t Cols>
class ColumnNodes {
 public:
  ColumnNodes(const CfLayout& layout, float* /*scratch*/)
      : length_(layout.col_stride),
        slot_bits_(layout.slot_bits),
        scan_whole_above_(length_ * Cols <= 224 ? length_ / 3 : length_) {}

  static constexpr size_t padded_cols() { return Cols; }

  COVEY_INLINE size_t nearest(CfNode* node, const double* row) const {
    using Bits = Vec<std::uint64_t>;
    constexpr size_t width = kLanes<double>;
    const double* means = means_of(node);
    // In a small node, unused slots cost less than mispredicting the end of the loop.
    const size_t count = node->size > scan_whole_above_ ? length_ : node->size;

    // A key is a distance whose last bits are replaced by its slot, so one minimum finds both.
    const Doubles kept_bits = xsimd::bitwise_cast<double>(Bits(~slot_bits_));
    Bits slots = lane_numbers<std::uint64_t>();
    Doubles least(kInfinity<double>);
    Doubles least_key = least;
    size_t first = 0;
    do {
      Doubles run;
      Doubles run_key;
      COVEY_UNROLL
      for (size_t lane = 0; lane < kCfRun; lane += width) {
        Doubles sum;
        COVEY_UNROLL
        for (size_t j = 0; j < Cols; ++j) {
          const Doubles difference = Doubles(row[j]) - load(means + j * length_ + first + lane);
          sum = j == 0 ? difference * difference : sum + difference * difference;
        }
        const Doubles key = (sum & kept_bits) | xsimd::bitwise_cast<double>(slots);
        run = lane == 0 ? sum : xsimd::min(run, sum);
        run_key = lane == 0 ? key : xsimd::min(run_key, key);
        slots += Bits(width);
      }
      least = xsimd::min(least, run);
      least_key = xsimd::min(least_key, run_key);
    } while ((first += kCfRun) < count);

    size_t slot = xsimd::bit_cast<std::uint64_t>(least_in_all_lanes(least_key).get(0)) & slot_bits_;
    // The lost bits seldom matter, and the processor runs on while this is checked.
    if (xsimd::any(least < Doubles(squared(node, slot, row)))) {
      slot = 0;
      for (size_t other = 1; other < node->size; ++other) {
        if (squared(node, other, row) < squared(node, slot, row)) slot = other;
      }
    }
    return slot;
  }

  COVEY_INLINE double squared(CfNode* node, size_t slot, const double* row) const {
    double sum = 0;
    COVEY_UNROLL
    for (size_t j = 0; j < Cols; ++j) {
      const double difference = row[j] - means_of(node)[j * length_ + slot];
      sum = j == 0 ? difference * difference : sum + difference * difference;
    }
    return sum;
  }

  /// Moves a mean `share` of the way to `row`, and leaves what it was in `old`.
  COVEY_INLINE void move(CfNode* node, size_t slot, const double* row, double share, double* old) const {
    COVEY_UNROLL
    for (size_t j = 0; j < Cols; ++j) {
      double& mean = means_of(node)[j * length_ + slot];
      const double before = mean;
      mean = before + (row[j] - before) * share;
      old[j] = before;
    }
  }

  COVEY_INLINE void set(CfNode* node, size_t slot, const double* mean) const {
    COVEY_UNROLL
    for (size_t j = 0; j < Cols; ++j) means_of(node)[j * length_ + slot] = mean[j];
  }

 private:
  size_t length_;
  std::uint64_t slot_bits_;
  size_t scan_whole_above_;
};

}  // namespace
}  // namespace covey::simd
