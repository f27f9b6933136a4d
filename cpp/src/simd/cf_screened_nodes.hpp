// CF-tree nodes for many columns: a float32 copy of each mean, its screen, picks the nearest entry, and
// float64 settles close calls. Part of cf_kernels.cpp.
//
// Screens are measured from the tree's origin and in its scale. If g is the row there and u = 2⁻²⁴, rounding
// the two points moves a distance r by at most u(2‖g‖ + r), and summing n values in each lane moves its
// square by a share of (n + 7)u. So the true nearest entry's screened distance exceeds the least, s, by at
// most a share of (n + 9)u, plus 4u‖g‖; and (s + e)² ≤ (1 + 2⁻¹⁴)s² + (1 + 2¹⁴)e² avoids the roots. A poor
// origin or scale shows as close calls, and a tree that has had many moves its origin.
#pragma once

#include "simd/cf_kernels.hpp"
#include "simd/lanes.hpp"

namespace covey::simd {
namespace {

class ScreenedNodes {
 public:
  /// Only in columns is `squared` the reference distance.
  static constexpr bool kInColumns = false;

  explicit ScreenedNodes(const CfInsertion& job) : ScreenedNodes(job.layout, job.scratch) {}
  ScreenedNodes(const CfLayout& layout, const CfScratch& scratch)
      : layout_(layout),
        scratch_(scratch),
        slack_(1 + 0x1p-14F +
               (static_cast<float>(layout.cols) / kWidth + static_cast<float>(layout.slot_bits) + 16) *
                   0x1p-22F),
        most_norm_(slack_ < 1.1F ? kOverflow : 0) {}  // beyond that slack the error bound says nothing

  size_t padded_cols() const { return layout_.padded_cols; }

  /// Takes in a row, which searches then know by its `turn`, a number below kCfStages.
  COVEY_INLINE void enter(const double* row, size_t turn) {
    Floats norms(0.0F);
    for (size_t j = 0; j < padded_cols(); j += kWidth) {
      const Floats values = framed(j, [&](size_t at) { return load(row + at); });
      values.store_aligned(scratch_.rows + turn * padded_cols() + j);
      norms = xsimd::fma(values, values, norms);
    }
    margins_[turn] = margin_for(xsimd::reduce_add(norms));
  }

  // A key is a distance whose last bits are replaced by its slot, so one minimum finds both.
  COVEY_INLINE size_t nearest(CfNode* node, const double* row, size_t turn) const {
    const size_t size = node->size;
    if (size == 1) return 0;
    Ints least(kKeyBits);
    Ints second = least;
    const auto offer = [&](Ints keys) {
      second = xsimd::min(second, xsimd::max(least, keys));
      least = xsimd::min(least, keys);
    };
    const float* framed_row = scratch_.rows + turn * padded_cols();
    size_t first = 0;
    for (; first + kTile / 2 < size; first += kTile) offer(keys_of<kTile>(node, first, framed_row));
    if (first < size) offer(keys_of<kTile / 2>(node, first, framed_row));

    const Ints best = least_in_all_lanes(least);
    const Floats limit =
        xsimd::fma(xsimd::bitwise_cast<float>(best & kept_bits()), Floats(slack_), Floats(margins_[turn]));
    if (!(limit.get(0) < kOverflow)) return settle(node, row, kKeyBits);
    const Ints limit_key = xsimd::bitwise_cast<std::int32_t>(limit);
    if (xsimd::any(xsimd::select(least == best, second, least) <= limit_key))
      return settle(node, row, limit_key.get(0));
    const size_t slot = static_cast<size_t>(best.get(0)) & layout_.slot_bits;
    fetch_row(mean_of(node, slot));
    return slot;
  }

  /// Starts fetching a row, or the parts of a node, that a search will soon need.
  COVEY_INLINE void fetch_row(const double* row) const {
    for (size_t j = 0; j < lesser(padded_cols(), kMostColsFetched); j += 8) prefetch(row + j);
  }

  COVEY_INLINE void fetch_node(CfNode* node) const {
    prefetch(node);
    for (size_t slot = 0; slot < 3 * kCfRun; slot += kCfRun)
      prefetch(static_cast<const void*>(screens_of(node) + slot));
  }

  /// The squared distance as kCfRun interleaved sums, which has the same bits with any instruction set.
  COVEY_INLINE double squared(CfNode* node, size_t slot, const double* row) const {
    constexpr size_t width = kLanes<double>;
    const double* mean = mean_of(node, slot);
    Doubles sums[kCfRun / width];
    unrolled<kCfRun / width>([&](size_t v) { sums[v] = Doubles(0.0); });
    for (size_t j = 0; j < layout_.cols; j += kCfRun) {
      unrolled<kCfRun / width>([&](size_t v) {
        const Doubles difference = load(row + j + v * width) - load(mean + j + v * width);
        sums[v] += difference * difference;
      });
    }
    alignas(64) double parts[kCfRun];
    unrolled<kCfRun / width>([&](size_t v) { sums[v].store_aligned(parts + v * width); });
    double sum = parts[0];
    unrolled<kCfRun - 1>([&](size_t i) { sum += parts[i + 1]; });
    return sum;
  }

  /// Whether two values, which the order of a distance's sum can change, might then compare the other way.
  bool are_close(double a, double b) const {
    return greater(a - b, b - a) <= b * static_cast<double>(layout_.cols + 8) * 0x1p-51 + 0x1p-1060;
  }

  double reference(CfNode* node, size_t slot, const double* row) const {
    const double* mean = mean_of(node, slot);
    double sum = 0;
    for (size_t j = 0; j < layout_.cols; ++j) sum += (row[j] - mean[j]) * (row[j] - mean[j]);
    return sum;
  }

  /// Moves a mean `share` of the way to `row`, and leaves what it was in `old` unless that is null.
  COVEY_INLINE void move(CfNode* node, size_t slot, const double* row, double share, double* old) const {
    double* mean = mean_of(node, slot);
    write(mean, [&](size_t j) {
      const Doubles before = load(mean + j);
      if (old != nullptr) before.store_aligned(old + j);
      return before + (load(row + j) - before) * Doubles(share);
    });
  }

  COVEY_INLINE void set(CfNode* node, size_t slot, const double* mean) const {
    set_record(mean_of(node, slot), mean);
  }

  COVEY_INLINE void set_record(double* record, const double* mean) const {
    write(record, [&](size_t j) { return load(mean + j); });
  }

  /// As CfKernels says.
  void bound_farthest(const CfEntry* entries, size_t count, size_t first, float* lower, float* upper) const {
    constexpr size_t kOthers = 4;
    const auto screen = [&](size_t i) { return screen_in(entries[lesser(i, count - 1)].record, layout_); };
    const float* rows[2] = {screen(first), screen(first + 1)};
    float largest[2] = {};
    float total = 0;  // which a NaN spoils
    for (size_t next = first + 1; next < count; next += kOthers) {
      const float* others[kOthers];
      unrolled<kOthers>([&](size_t i) { others[i] = screen(next + i); });
      Floats sums[2 * kOthers];
      unrolled<2 * kOthers>([&](size_t i) { sums[i] = Floats(0.0F); });
      for (size_t j = 0; j < padded_cols(); j += kWidth) {
        unrolled<2 * kOthers>([&](size_t i) {
          const Floats difference = load(rows[i % 2] + j) - load(others[i / 2] + j);
          sums[i] = xsimd::fma(difference, difference, sums[i]);
        });
      }
      unrolled<2 * kOthers>([&](size_t i) {
        const float square = xsimd::reduce_add(sums[i]);
        largest[i % 2] = greater(largest[i % 2], square);
        total += square;
      });
    }
    for (size_t i = 0; i < 2; ++i) {
      Floats norms(0.0F);
      for (size_t j = 0; j < padded_cols(); j += kWidth)
        norms = xsimd::fma(load(rows[i] + j), load(rows[i] + j), norms);
      const float margin = total < kOverflow ? margin_for(xsimd::reduce_add(norms)) : kInfinity<float>;
      lower[i] = margin < kOverflow ? (largest[i] - margin) / slack_ : 0;
      upper[i] = margin < kOverflow ? largest[i] * slack_ + margin : kInfinity<float>;
    }
  }

 private:
  static constexpr size_t kWidth = kLanes<float>;
  static constexpr size_t kTile = lesser(kWidth, kCfRun);
  static constexpr size_t kMostColsFetched = 128;
  static constexpr std::int32_t kKeyBits = 0x7FFFFFFF;  // without the sign, which a NaN may have
  static constexpr float kUnderflow = 1e-25F;
  static constexpr float kOverflow = 1e30F;

  float margin_for(float norm) const {
    return norm < most_norm_ ? norm * 0x1p-29F + kUnderflow : kInfinity<float>;
  }

  Ints kept_bits() const { return Ints(kKeyBits & ~static_cast<std::int32_t>(layout_.slot_bits)); }

  double* mean_of(CfNode* node, size_t slot) const {
    return reinterpret_cast<double*>(screens_of(node)[slot]) - padded_cols();
  }

  // One vector of a screen, from column `first` on, of the point whose vectors `values_at(column)` gives.
  template <class Values>
  COVEY_INLINE Floats framed(size_t first, const Values& values_at) const {
    alignas(64) double values[kWidth];
    COVEY_UNROLL
    for (size_t j = 0; j < kWidth; j += kLanes<double>)
      ((values_at(first + j) - load(layout_.origin + first + j)) * layout_.scale).store_aligned(values + j);
    return load_as<float>(values);
  }

  template <class Values>
  COVEY_INLINE void write(double* record, const Values& values_at) const {
    float* screen = screen_in(record, layout_);
    const auto stored = [&](size_t j) {
      const Doubles values = values_at(j);
      values.store_aligned(record + j);
      return values;
    };
    for (size_t j = 0; j < padded_cols(); j += kWidth) framed(j, stored).store_aligned(screen + j);
  }

  // Adds up the lanes whose numbers differ by multiples of `Run`.
  template <size_t Run>
  static COVEY_INLINE Floats fold(Floats sums) {
    if constexpr (Run == kWidth) {
      return sums;
    } else {
      return fold<2 * Run>(interleave<Run, 0>(sums, sums) + interleave<Run, 1>(sums, sums));
    }
  }

  // The keys of `Count` slots, repeated across the lanes.
  template <size_t Count>
  COVEY_INLINE Ints keys_of(CfNode* node, size_t first, const float* row) const {
    const float* screens[Count];
    Floats sums[Count];
    unrolled<Count>([&](size_t i) {
      screens[i] = screens_of(node)[first + i];
      const Floats difference = load(row) - load(screens[i]);
      sums[i] = difference * difference;
    });
    for (size_t j = kWidth; j < padded_cols(); j += kWidth) {
      const Floats values = load(row + j);
      unrolled<Count>([&](size_t i) {
        const Floats difference = values - load(screens[i] + j);
        sums[i] = xsimd::fma(difference, difference, sums[i]);
      });
    }
    const Ints slots = (lane_numbers<std::int32_t>() & Ints(Count - 1)) + static_cast<std::int32_t>(first);
    const Ints keys =
        (xsimd::bitwise_cast<std::int32_t>(fold<Count>(sum_each<float, Count / 2>(sums))) & kept_bits()) |
        slots;
    keys.store_unaligned(scratch_.keys + first);
    return keys;
  }

  // Writes the reference squared distances to a vector's worth of slots.
  void write_references(CfNode* node, const std::uint32_t* slots, size_t count, const double* row,
                        double* out) const {
    constexpr size_t width = kLanes<double>;
    const double* means[width];
    unrolled<width>([&](size_t i) { means[i] = mean_of(node, slots[lesser(i, count - 1)]); });
    Doubles sums(0.0);
    for (size_t j = 0; j < layout_.cols; j += width) {
      Doubles squares[width];
      unrolled<width>([&](size_t i) {
        const Doubles difference = load(row + j) - load(means[i] + j);
        squares[i] = difference * difference;
      });
      transpose(squares);
      unrolled<width>([&](size_t i) { sums += squares[i]; });
    }
    sums.store_aligned(out);
  }

  // The nearest by the reference distance among the entries whose keys are within `limit`.
  size_t settle(CfNode* node, const double* row, std::int32_t limit) const {
    std::uint32_t* end = scratch_.slots;
    for (size_t first = 0; first < node->size; first += kWidth) {
      const std::uint64_t used = (1U << lesser(kWidth, node->size - first)) - 1;
      end = append_set_lanes<kWidth>((load(scratch_.keys + first) <= Ints(limit)).mask() & used, first, end);
    }
    const auto count = static_cast<size_t>(end - scratch_.slots);
    for (size_t i = 0; i < count; i += kLanes<double>)
      write_references(node, scratch_.slots + i, count - i, row, scratch_.squares + i);
    size_t best = 0;
    double least = scratch_.squares[0];
    for (size_t i = 1; i < count; ++i) {
      best = scratch_.squares[i] < least ? i : best;
      least = lesser(least, scratch_.squares[i]);
    }
    *scratch_.close_calls = {scratch_.close_calls->count + 1,
                             least > 0 ? least : scratch_.squares[best == 0 ? count - 1 : 0]};
    return scratch_.slots[best];
  }

  CfLayout layout_;
  CfScratch scratch_;
  float slack_;
  float most_norm_;
  float margins_[kCfStages] = {};
};

}  // namespace
}  // namespace covey::simd
