// The weight of neighbours that each row still lacks to be a core. Any thread may add to any leaf.
#pragma once

#include <atomic>
#include <cstdint>

#include "core/weights.hpp"
#include "dbscan/quota.hpp"
#include "dbscan/reach.hpp"

namespace covey::density {

/// The rows of a leaf, once counting is over.
struct Roles {
  Mask cores;
  Mask fringe;  ///< not cores, but with a neighbour that might be one
};

class Tally {
 public:
  Tally(const Reach& reach, const Weights& weights, std::size_t min_samples, Span<char> known_cores,
        Team& team);

  /// The rows that are not yet known to be cores. Counts for the others are no longer kept up.
  Mask open(std::uint32_t leaf) const { return leaves_[leaf].open.load(std::memory_order_relaxed); }

  /// Credits a tile's rows with their neighbours.
  void add_to_rows(const Tile& tile);
  /// Credits those neighbours with the rows.
  void add_to_lanes(const Tile& tile);
  /// Credits every row of a leaf with every row of some leaves of a block.
  void add_leaves(std::uint32_t leaf, TreeNode block, Mask leaves);

  Roles roles(std::uint32_t leaf) const;

 private:
  struct Leaf {
    std::atomic<Mask> open;
    std::atomic<bool> is_locked;
  };

  template <class Update>
  void update(std::uint32_t leaf, const Update& still_open);
  template <class Gain>
  Mask take_weight(std::uint32_t leaf, Mask rows, const Gain& gain);
  std::int64_t weight_of(std::uint32_t leaf, Mask rows) const;
  bool is_weighted() const { return !weights_.empty(); }

  const Reach& reach_;
  const simd::TallyKernels& kernels_ = simd::kernels<simd::TallyKernels>();
  std::int64_t needed_;
  Buffer<Leaf> leaves_;
  Buffer<std::int32_t> missing_;         // by position, without weights
  Buffer<std::int64_t> missing_weight_;  // the rest are in a Quota's units
  Buffer<std::int64_t> weights_;
  Buffer<std::int64_t> leaf_weights_;
};

}  // namespace covey::density
