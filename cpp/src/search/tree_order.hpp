// The order in which a KD-tree holds its rows.
//
// The order is cut into leaves of equal size, but for the last. A node is a run of leaves, and its left child
// takes the largest power of two below their number. So every aligned run of 2^k leaves is a node, and the
// depth is logarithmic whatever the data.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "core/buffer.hpp"
#include "core/team.hpp"
#include "covey/views.hpp"

namespace covey {

/// No path from the root has more nodes, so a traversal's stack can be an array.
constexpr std::size_t kMaxTreeDepth = 33;

/// A node, from which its children follow by arithmetic alone. `id` counts in preorder and indexes
/// annotations.
struct TreeNode {
  std::uint32_t id;
  std::uint32_t first_leaf;
  std::uint32_t leaves;

  bool is_leaf() const { return leaves == 1; }
  TreeNode left() const { return {id + 1, first_leaf, left_leaves()}; }
  TreeNode right() const {
    return {id + 2 * left_leaves(), first_leaf + left_leaves(), leaves - left_leaves()};
  }

  std::uint32_t left_leaves() const {
    if ((leaves & (leaves - 1)) == 0) return leaves / 2;
    std::uint32_t power = leaves;
    while ((power & (power - 1)) != 0) power &= power - 1;
    return power;
  }
};

/// Calls `body(node)` for `top` and every node below it, children before parents.
template <class Body>
void for_each_node_upward(TreeNode top, const Body& body) {
  if (!top.is_leaf()) {
    for_each_node_upward(top.left(), body);
    for_each_node_upward(top.right(), body);
  }
  body(top);
}

/// Appends, from left to right, the highest nodes from `top` down that have at most `most_leaves` leaves.
inline void list_subtrees(TreeNode top, std::size_t most_leaves, std::vector<TreeNode>& subtrees) {
  if (top.leaves <= most_leaves) return subtrees.push_back(top);
  list_subtrees(top.left(), most_leaves, subtrees);
  list_subtrees(top.right(), most_leaves, subtrees);
}

/// Sees each small subtree while it is in the cache, on any thread: a copy of its rows, and their order.
template <class T>
using SubtreeVisitor =
    std::function<void(TreeNode top, const MatrixView<T>& rows, const std::uint32_t* order)>;

/// The row at each position, for 1 to 2^31 - 1 dense, checked points. It depends on them alone. The last
/// levels are split on copies of the rows as T, less `origin` if that is given.
template <class T>
Buffer<std::uint32_t> tree_order(const DataView& points, std::size_t leaf_rows, Team& team,
                                 const double* origin = nullptr, const SubtreeVisitor<T>& visit = {});

}  // namespace covey
