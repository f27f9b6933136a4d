// Which rows are within eps of which, answered for 32 rows against 32 at a time.
//
// Rows have positions, grouped into the leaves and nodes of search/tree_order.hpp. A *block* is a node of up
// to 32 leaves. So the rows of a leaf, and the leaves of a block, each fit the bits of a word.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "core/bits.hpp"
#include "core/team.hpp"
#include "search/flat_tree.hpp"
#include "search/space.hpp"
#include "simd/reach_kernels.hpp"

namespace covey::density {

using Mask = std::uint32_t;
constexpr std::uint32_t kBlockLeaves = 32;

inline std::uint32_t position_of(std::uint32_t leaf, std::uint32_t lane) {
  return leaf * std::uint32_t{kLeafRows} + lane;
}

/// The neighbours in leaf `to` of some rows of leaf `from`: one mask for each set bit of `rows`, in order.
struct Tile {
  std::uint32_t from;
  std::uint32_t to;
  Mask rows;
  const Mask* masks;

  /// Calls `body(lane, neighbours)` for each row.
  template <class Body>
  void for_each_row(const Body& body) const {
    const Mask* next = masks;
    for_each_bit(rows, [&](std::uint32_t lane) { body(lane, *next++); });
  }
};

/// For each leaf of one block, leaves of another.
struct LeafPairs {
  std::array<Mask, kBlockLeaves> near;   ///< some of their rows may be neighbours
  std::array<Mask, kBlockLeaves> whole;  ///< all of their rows are
};

/// A worker's scratch space.
struct Worker {
  Team* team = nullptr;
  std::size_t number = 0;
  simd::Scan scan;
};

class Reach {
 public:
  /// Where a pair of rows costs as much as many columns, blocks shrink until threads have enough to share.
  Reach(std::size_t rows, std::size_t pair_cost) : rows_(rows) {
    while (block_leaves_ > 2 && leaves() < 12 * block_leaves_ &&
           pair_cost * block_leaves_ * block_leaves_ >= 16 * kBlockLeaves * kBlockLeaves)
      block_leaves_ /= 2;
  }
  virtual ~Reach() = default;
  Reach(const Reach&) = delete;
  Reach& operator=(const Reach&) = delete;

  std::size_t rows() const { return rows_; }
  std::uint32_t leaves() const { return static_cast<std::uint32_t>(ceil_div(rows_, kLeafRows)); }
  TreeNode root() const { return {0, 0, leaves()}; }
  bool is_block(TreeNode node) const { return node.leaves <= block_leaves_; }
  /// The lanes of a leaf that hold rows.
  Mask lanes(std::uint32_t leaf) const { return low_bits(std::min(kLeafRows, rows_ - leaf * kLeafRows)); }

  /// The row at each position.
  virtual const std::uint32_t* order() const = 0;
  /// False if `compare_blocks` does all the work, so that asking `tile` for fewer rows saves nothing.
  virtual bool is_lazy() const = 0;
  virtual bool may_touch(TreeNode a, TreeNode b) const = 0;
  virtual void compare_blocks(TreeNode from, TreeNode to, LeafPairs& out, Worker& worker) = 0;
  /// The leaves are one from each block that the worker compared last, either way round. The tile leaves out
  /// rows with no neighbour, and lasts until the worker's next.
  virtual Tile tile(std::uint32_t from, Mask rows, std::uint32_t to, Worker& worker) = 0;

 private:
  std::size_t rows_;
  std::uint32_t block_leaves_ = kBlockLeaves;
};

/// Calls `body(leaf)` for every leaf, in parallel.
template <class Body>
void for_each_leaf(const Reach& reach, Team& team, const Body& body) {
  team.for_blocks({reach.leaves(), 1024}, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t leaf = begin; leaf < end; ++leaf) body(static_cast<std::uint32_t>(leaf));
  });
}

}  // namespace covey::density
