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
  static constexpr bool kInColumns = true;

  explicit ColumnNodes(const CfInsertion& job)
      : squares_(job.scratch.squares),
        length_(job.layout.slots),
        slot_bits_(job.layout.slot_bits),
        scan_whole_above_(length_ * Cols <= 224 ? length_ / 3 : length_),
        one_by_one_up_to_(length_ > 2 * kCfRun || job.depth == 1 ? 4 : 0) {}

  static constexpr size_t padded_cols() { return Cols; }

  void enter(const double* /*row*/, size_t /*turn*/) const {}

  COVEY_INLINE size_t nearest(CfNode* node, const double* row, size_t /*turn*/) const {
    if (node->size <= one_by_one_up_to_) return nearest_one_by_one(node, row);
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
        sum.store_aligned(squares_ + first + lane);
        const Doubles key = (sum & kept_bits) | xsimd::bitwise_cast<double>(slots);
        run = lane == 0 ? sum : xsimd::min(run, sum);
        run_key = lane == 0 ? key : xsimd::min(run_key, key);
        slots += Bits(width);
      }
      least = xsimd::min(least, run);
      least_key = xsimd::min(least_key, run_key);
    } while ((first += kCfRun) < count);

    const size_t slot = xsimd::bit_cast<std::uint64_t>(least_in_all_lanes(least_key).get(0)) & slot_bits_;
    // The lost bits seldom matter, and the processor runs on while this is checked.
    return xsimd::any(least < Doubles(squares_[slot])) ? nearest_one_by_one(node, row) : slot;
  }

  /// Rows and nodes are so short that the search's own loads come soon enough.
  void fetch_row(const double* /*row*/) const {}
  void fetch_node(CfNode* /*node*/) const {}

  COVEY_INLINE double squared(CfNode* node, size_t slot, const double* row) const {
    double sum = 0;
    COVEY_UNROLL
    for (size_t j = 0; j < Cols; ++j) {
      const double difference = row[j] - means_of(node)[j * length_ + slot];
      sum = j == 0 ? difference * difference : sum + difference * difference;
    }
    return sum;
  }

  /// Moves a mean `share` of the way to `row`, and leaves what it was in `old` unless that is null. It stores
  /// whole vectors, because a search that loads one would stall behind a store to a part of it.
  COVEY_INLINE void move(CfNode* node, size_t slot, const double* row, double share, double* old) const {
    const size_t lane = slot % kLanes<double>;
    const auto is_moved = lane_numbers<double>() == static_cast<double>(static_cast<int>(lane));
    double* means = means_of(node) + (slot - lane);
    COVEY_UNROLL
    for (size_t j = 0; j < Cols; ++j, means += length_) {
      if (old != nullptr) old[j] = means[lane];
      const Doubles before = load(means);
      xsimd::select(is_moved, before + (row[j] - before) * share, before).store_aligned(means);
    }
  }

  COVEY_INLINE void set(CfNode* node, size_t slot, const double* mean) const {
    COVEY_UNROLL
    for (size_t j = 0; j < Cols; ++j) means_of(node)[j * length_ + slot] = mean[j];
  }

 private:
  COVEY_INLINE size_t nearest_one_by_one(CfNode* node, const double* row) const {
    size_t best = 0;
    double least = squared(node, 0, row);
    for (size_t slot = 1; slot < node->size; ++slot) {
      const double distance = squared(node, slot, row);
      best = distance < least ? slot : best;
      least = lesser(least, distance);
    }
    return best;
  }

  double* squares_;
  size_t length_;
  std::uint64_t slot_bits_;
  size_t scan_whole_above_;
  size_t one_by_one_up_to_;  // 0 where small nodes are so common that the choice would be mispredicted
};

}  // namespace
}  // namespace covey::simd
