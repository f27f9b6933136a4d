// Takes up to 32 nearby queries down a KD-tree together, so that one SIMD step tests them all against a box.
#pragma once

#include <array>
#include <cstdint>

#include "core/bits.hpp"
#include "core/floats.hpp"
#include "search/flat_tree.hpp"
#include "search/space.hpp"
#include "simd/measure_kernels.hpp"
#include "simd/select_kernels.hpp"

namespace covey {

/// One for each worker.
class PacketWalk {
 public:
  using Mask = std::uint32_t;
  using Lanes = std::array<double, kLeafRows>;

  PacketWalk(const FlatTree<double>& tree, const Geometry& geometry, Team& team)
      : tree_(tree), gauge_(geometry.gauge(tree.cols())), team_(team) {}

  /// Each query seeks the points up to its limit, a reduced distance that `take` may lower.
  Lanes limits{};

  /// Searches for the first `count` points of a panel, nearest boxes first.
  /// - `admit(node, lanes, bounds)` returns those of the lanes in reach of a node that should enter it.
  /// - `take(lane, rows, found, reduced)` gets the points of a leaf, of which the bits of `found` are in
  /// reach.
  template <class Admit, class Take>
  void run(const double* panel, std::size_t count, const Admit& admit, const Take& take) {
    panel_ = panel;
    enter(tree_.root(), low_bits(count), bounds_to(tree_.root()), admit, take);
  }

  /// How many pairs have been measured so far.
  std::size_t pairs() const { return pairs_; }

 private:
  Lanes bounds_to(TreeNode node) const {
    Lanes bounds;
    kernels_.to_box(gauge_, panel_, tree_.lower(node), bounds.data());
    return bounds;
  }

  Mask at_most(const Lanes& values, const Lanes& others) const {
    Mask lanes = 0;
    compare_.at_most(values.data(), kLeafRows, -kInfinity, others.data(), &lanes);
    return lanes;
  }

  template <class Admit, class Take>
  void enter(TreeNode node, Mask lanes, const Lanes& bounds, const Admit& admit, const Take& take) {
    lanes = admit(node, lanes & at_most(bounds, limits), bounds);
    if (lanes == 0) return;
    if (node.is_leaf()) return scan(node, lanes, take);
    const std::array<TreeNode, 2> children{node.left(), node.right()};
    const std::array<Lanes, 2> sides{bounds_to(children[0]), bounds_to(children[1])};
    const Mask leftward = lanes & at_most(sides[0], sides[1]);
    const std::size_t first = 2 * count_bits(leftward) >= count_bits(lanes) ? 0 : 1;
    // The majority sets the order, but a query that has no limit yet would find a poor one on the far side.
    Mask limited = 0;
    compare_.at_most(limits.data(), kLeafRows, 0x1p1000, nullptr, &limited);
    const Mask early = (first == 0 ? lanes & ~leftward : leftward) & ~limited;
    if (early != 0) enter(children[1 - first], early, sides[1 - first], admit, take);
    enter(children[first], lanes, sides[first], admit, take);
    enter(children[1 - first], lanes & ~early, sides[1 - first], admit, take);
  }

  template <class Take>
  void scan(TreeNode leaf, Mask lanes, const Take& take) {
    const Mask found = kernels_.from_panel(gauge_, panel_, lanes, limits.data(), tree_.panel(leaf.first_leaf),
                                           low_bits(tree_.end(leaf) - tree_.begin(leaf)), tile_);
    const std::uint32_t* rows = tree_.order().data() + tree_.begin(leaf);
    for_each_bit(found,
                 [&](std::uint32_t lane) { take(lane, rows, tile_.within[lane], tile_.reduced[lane]); });
    pairs_ += count_bits(lanes) * kLeafRows;
    if ((pairs_ - polled_pairs_) * gauge_.cols < std::size_t{1} << 16) return;
    polled_pairs_ = pairs_;
    team_.poll();
  }

  const simd::MeasureKernels& kernels_ = simd::kernels<simd::MeasureKernels>();
  const simd::LimitKernels<double>& compare_ = simd::kernels<simd::LimitKernels<double>>();
  const FlatTree<double>& tree_;
  simd::Gauge gauge_;
  Team& team_;
  const double* panel_ = nullptr;
  std::size_t pairs_ = 0;
  std::size_t polled_pairs_ = 0;
  simd::PanelPairs tile_;
};

}  // namespace covey
