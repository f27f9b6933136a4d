// What one scan of all the pairs has learnt about its tiles, so that later scans can leave most of them out.
//
// A tile's gap is at most the cost of any of its pairs. Once neighbours are next to each other in the order
// of the points (see neighbor_order.hpp), few tiles have a small gap.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <vector>

#include "agnes/clusters.hpp"
#include "core/team.hpp"

namespace covey::hierarchy {

/// Points are cut into blocks, and a tile here is two blocks: one or more of the patches that `ListScan`
/// sifts.
class TileGaps {
 public:
  /// A block is a multiple of `patch` points. A value of one in a tile stands for a cost of at least `unit`.
  TileGaps(std::size_t points, std::size_t patch, double unit);

  /// Whether a scan has noted them all, and tiles have been chosen.
  bool are_known() const { return !reaches_.empty(); }

  /// These take a point of each block. Several threads may note the gaps of patches at once.
  void note(std::size_t a, std::size_t b, float gap);
  bool is_chosen(std::size_t a, std::size_t b) const { return is_wanted(a / blocks_.size, b / blocks_.size); }

  /// Chooses, for the block of each of `points`, its few nearest tiles and those that may hold a cost below
  /// that point's entry in `limits`, unless that is infinite. Pairs of one `group` no longer count. Returns
  /// the share of the tiles that are chosen.
  double choose(Span<Id> points, const std::vector<double>& limits, const Id* group, Team& team);

  /// At most the cost from a point to any in another group, in the tiles that are not chosen.
  double least_left_out(Id point) const { return left_out_[point / blocks_.size]; }

 private:
  bool is_wanted(std::size_t a, std::size_t b) const {
    return a == b || gap_of(a, b) <= std::max(reaches_[a], reaches_[b]);
  }
  std::atomic<float>& gap_of(std::size_t a, std::size_t b) const { return gaps_[a * count_ + b]; }
  void forget_pairs_within(const Id* group, Team& team);

  Blocks blocks_;
  std::size_t count_;
  double unit_;
  mutable std::vector<std::atomic<float>> gaps_;
  std::vector<double> reaches_, left_out_;
};

}  // namespace covey::hierarchy
