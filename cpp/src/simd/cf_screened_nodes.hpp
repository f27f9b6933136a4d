// CF-tree nodes for many columns: a float32 copy of the means, the screen, picks the nearest entry, and the
// reference distance settles close calls. Part of cf_kernels.cpp.
//
// Each node measures its screen from an origin and in a scale of its own. If g is the row there and u = 2⁻²⁴,
// rounding the two points moves a distance r by at most u(2‖g‖ + r), and summing n values in each lane moves
// its square by a share of (n + 7)u. So the true nearest entry's screened distance exceeds the least, s, by
// at most a share of (n + 9)u, plus 4u‖g‖; and (s + e)² ≤ (1 + 2⁻¹⁴)s² + (1 + 2¹⁴)e² avoids the roots. A poor
// origin or scale shows as close calls, and a node that has had many recentres on the row at hand.
#pragma once

#include <cmath>

#include "simd/cf_kernels.hpp"
#include "simd/lanes.hpp"

namespace covey::simd {
namespace {

class ScreenedNodes {
 public:
  ScreenedNodes(const CfLayout& layout, float* scratch)
      : layout_(layout),
        scratch_(scratch),
        slack_(1 + 0x1p-14F + (static_cast<float>(layout.cols) / kWidth + 16) * 0x1p-22F) {}

  size_t padded_cols() const { return layout_.padded_cols; }

  COVEY_INLINE size_t nearest(CfNode* node, const double* row) const {
    if (node->size == 1) return 0;
    Floats norms(0.0F);
    for (size_t j = 0; j < padded_cols(); j += kWidth) {
      const Floats values = framed(node, row, j);
      values.store_unaligned(scratch_ + j);
      norms = xsimd::fma(values, values, norms);
    }
    const float norm = xsimd::reduce_add(norms);

    Floats least(kInfinity<float>);
    Floats second = least;
    Ints least_tile(0);
    for (size_t first = 0; first < node->size; first += kWidth) {
      const Floats sums = screen_tile(screen_of(node, first), node->size - first);
      sums.store_unaligned(screened() + first);
      least_tile = xsimd::select(xsimd::batch_bool_cast<std::int32_t>(sums < least),
                                 Ints(static_cast<std::int32_t>(first)), least_tile);
      second = xsimd::min(second, xsimd::max(least, sums));
      least = xsimd::min(least, sums);
    }
    const Floats best = least_in_all_lanes(least);
    const Floats limit = xsimd::fma(best, Floats(slack_), Floats(norm * 0x1p-29F + kUnderflow));
    if (!(norm < kOverflow && limit.get(0) < kOverflow) || layout_.cols > kMostCols) {
      return settle(node, row, kInfinity<float>);
    }
    const std::uint64_t close = (least <= limit).mask();
    if (((close & (close - 1)) | (second <= limit).mask()) != 0) return settle(node, row, limit.get(0));

    // Not from `close`, so that the processor can run on before the checks above are done.
    const unsigned lane = lowest_bit((least == best).mask());
    alignas(64) std::int32_t tiles[kWidth];
    least_tile.store_aligned(tiles);
    const size_t slot = static_cast<size_t>(tiles[lane]) + lane;
    prefetch(entries_of(node, layout_) + slot);
    fetch_row(mean_of(node, slot));
    return slot;
  }

  /// Starts fetching a row, or the parts of a node, that a search will soon need.
  COVEY_INLINE void fetch_row(const double* row) const {
    for (size_t j = 0; j < lesser(padded_cols(), kMostColsFetched); j += 8) prefetch(row + j);
  }

  COVEY_INLINE void fetch_node(CfNode* node) const {
    prefetch(node);
    fetch_row(origin_of(node));
  }

  COVEY_INLINE double squared(CfNode* node, size_t slot, const double* row) const {
    const double* mean = mean_of(node, slot);
    double sum = 0;
    for (size_t j = 0; j < layout_.cols; j += kLanes<double>) {
      alignas(64) double squares[kLanes<double>];
      const Doubles difference = load(row + j) - load(mean + j);
      (difference * difference).store_aligned(squares);
      for (const double square : squares) sum += square;
    }
    return sum;
  }

  /// Moves a mean `share` of the way to `row`, and leaves what it was in `old`.
  COVEY_INLINE void move(CfNode* node, size_t slot, const double* row, double share, double* old) const {
    double* mean = mean_of(node, slot);
    for (size_t j = 0; j < padded_cols(); j += kLanes<double>) {
      const Doubles before = load(mean + j);
      (before + (load(row + j) - before) * Doubles(share)).store_unaligned(mean + j);
      before.store_unaligned(old + j);
    }
    refresh(node, slot);
  }

  void set(CfNode* node, size_t slot, const double* mean) const {
    if (node->size == 0) copy(mean, origin_of(node));
    copy(mean, mean_of(node, slot));
    // The screen is read a whole group at a time.
    const size_t end = slot == node->size && slot % kGroup == 0 ? slot + kGroup : slot + 1;
    for (size_t j = 0; j < padded_cols(); j += kWidth) {
      const Floats values = framed(node, mean, j);
      for (size_t i = slot; i < end; ++i) values.store_unaligned(screen_of(node, i) + j * kWidth);
    }
  }

 private:
  static constexpr size_t kWidth = kLanes<float>;
  static constexpr size_t kGroup = 4;
  static constexpr size_t kMostCols = size_t{1} << 22;  // beyond it the error bound says nothing
  static constexpr size_t kMostColsFetched = 512;
  static constexpr size_t kCloseCallsToRecentre = 32;
  static constexpr float kUnderflow = 1e-25F;
  static constexpr float kOverflow = 1e30F;
  // Keeps the scale low enough that kUnderflow also covers underflow in the reference distance.
  static constexpr double kLeastUnit = 1e-280;

  double* mean_of(CfNode* node, size_t slot) const { return means_of(node) + slot * padded_cols(); }
  double* origin_of(CfNode* node) const { return part_of<double>(node, layout_.origin_at); }
  float* screened() const { return scratch_ + padded_cols(); }

  // A tile holds the first vector of each of kWidth entries, then the second of each, and so on.
  float* screen_of(CfNode* node, size_t slot) const {
    return part_of<float>(node, layout_.screen_at) + (slot / kWidth * padded_cols() + slot % kWidth) * kWidth;
  }

  void copy(const double* from, double* to) const {
    for (size_t j = 0; j < padded_cols(); j += kLanes<double>) load(from + j).store_unaligned(to + j);
  }

  COVEY_INLINE Floats framed(CfNode* node, const double* point, size_t first) const {
    alignas(64) double values[kWidth];
    COVEY_UNROLL
    for (size_t j = 0; j < kWidth; j += kLanes<double>) {
      ((load(point + first + j) - load(origin_of(node) + first + j)) * Doubles(node->scale))
          .store_aligned(values + j);
    }
    return load_as<float>(values);
  }

  COVEY_INLINE void refresh(CfNode* node, size_t slot) const {
    float* screen = screen_of(node, slot);
    for (size_t j = 0; j < padded_cols(); j += kWidth) {
      framed(node, mean_of(node, slot), j).store_unaligned(screen + j * kWidth);
    }
  }

  // Screened squared distances to the first `count` entries of a tile, and infinity for the rest.
  template <size_t Groups = kWidth / kGroup>
  COVEY_INLINE Floats screen_tile(const float* tile, size_t count) const {
    if constexpr (Groups > 1) {
      if (count <= (Groups - 1) * kGroup) return screen_tile<Groups - 1>(tile, count);
    }
    Floats sums[kWidth];
    COVEY_UNROLL
    for (size_t i = 0; i < kWidth; ++i) sums[i] = Floats(0.0F);
    size_t j = 0;
    do {
      const Floats values = load(scratch_ + j);
      COVEY_UNROLL
      for (size_t i = 0; i < Groups * kGroup; ++i) {
        const Floats difference = values - load(tile + (j + i) * kWidth);
        sums[i] = xsimd::fma(difference, difference, sums[i]);
      }
    } while ((j += kWidth) < padded_cols());
    return xsimd::select(lane_numbers<float>() < Floats(static_cast<float>(count)), sum_each(sums),
                         Floats(kInfinity<float>));
  }

  // The nearest by the reference distance among the entries that the screen does not put beyond `limit`.
  size_t settle(CfNode* node, const double* row, float limit) const {
    size_t best = 0;
    double least = kInfinity<double>;
    for (size_t slot = 0; slot < node->size; ++slot) {
      if (screened()[slot] > limit) continue;
      const double distance = squared(node, slot, row);
      if (distance < least) best = slot;
      least = lesser(least, distance);
    }
    if (++node->close_calls == kCloseCallsToRecentre) {
      node->close_calls = 0;
      const double unit = least > 0 ? least : squared(node, best == 0 ? node->size - 1 : 0, row);
      if (unit > kLeastUnit) node->scale = std::ldexp(1.0, -std::ilogb(unit) / 2);
      copy(row, origin_of(node));
      for (size_t slot = 0; slot < node->size; ++slot) refresh(node, slot);
    }
    return best;
  }

  CfLayout layout_;
  float* scratch_;
  float slack_;
};

}  // namespace
}  // namespace covey::simd
