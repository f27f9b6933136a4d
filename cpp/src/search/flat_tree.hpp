// The layout of a KD-tree (Bentley 1975), for algorithms to traverse and annotate.
//
// The points are put in an order, and a point's place in it is its *position*. Leaf l holds the `kLeafRows`
// positions from `l * kLeafRows` on, so every leaf but the last is full. A node is a run of leaves, as in
// search/tree_order.hpp. The boxes of siblings may overlap slightly.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/buffer.hpp"
#include "core/team.hpp"
#include "covey/views.hpp"
#include "search/space.hpp"
#include "search/tree_order.hpp"
#include "simd/pair_kernels.hpp"

namespace covey {

constexpr std::size_t kLeafRows = simd::kPanelRows;

/// An order for queries. Many are put in spatial order, so that each finds the last one's nodes in the cache.
Buffer<std::uint32_t> query_order(const DataView& queries, Team& team);

/// Lays out up to `kLeafRows` of the rows of dense points as a panel, less `origin` unless that is null.
template <class T>
void gather_panel(const DataView& points, const std::uint32_t* rows, std::size_t count, const double* origin,
                  T* panel) {
  points.visit([&](const auto& view) {
    for (std::size_t lane = 0; lane < kLeafRows; ++lane) {
      const std::uint32_t row = rows[std::min(lane, count - 1)];
      for (std::size_t j = 0; j < view.cols; ++j)
        panel[j * kLeafRows + lane] = static_cast<T>(view(row, j) - (origin != nullptr ? origin[j] : 0));
    }
  });
}

/// T is the type of the stored coordinates.
template <class T>
class FlatTree {
 public:
  /// Copies dense, checked points, of which there are 1 to 2^31 - 1. The tree depends on them alone. If
  /// given, `origin` is subtracted from each before it is rounded to T.
  FlatTree(const DataView& points, Team& team, const double* origin = nullptr);

  /// Takes over rows in C order, and makes the same tree of them in place. That is slower on narrow rows.
  /// Their buffer should have the capacity for a whole number of leaves.
  FlatTree(Buffer<T> values, std::size_t cols, Team& team);

  std::size_t rows() const { return rows_; }
  std::size_t cols() const { return cols_; }
  std::size_t leaves() const { return ceil_div(rows(), kLeafRows); }
  std::size_t nodes() const { return 2 * leaves() - 1; }
  TreeNode root() const { return {0, 0, static_cast<std::uint32_t>(leaves())}; }

  /// A node's first position, and one past its last.
  static std::uint32_t begin(TreeNode node) {
    return node.first_leaf * static_cast<std::uint32_t>(kLeafRows);
  }
  std::uint32_t end(TreeNode node) const {
    return static_cast<std::uint32_t>(
        std::min(rows(), (std::size_t{node.first_leaf} + node.leaves) * kLeafRows));
  }

  /// The row of the input at each position.
  const Buffer<std::uint32_t>& order() const { return order_; }

  /// The corners of a node's tight box. The upper follows the lower, and a whole vector may be read from
  /// either.
  const T* lower(TreeNode node) const { return boxes_.data() + 2 * cols_ * node.id; }
  const T* upper(TreeNode node) const { return lower(node) + cols_; }

  /// A leaf's points as an aligned panel: `kLeafRows` values of each column in turn. The last point fills the
  /// spare lanes of the last leaf.
  const T* panel(std::size_t leaf) const { return panels_.data() + leaf * kLeafRows * cols_; }
  T coordinate(std::size_t position, std::size_t column) const {
    return panel(position / kLeafRows)[column * kLeafRows + position % kLeafRows];
  }

 private:
  T* box(TreeNode node) { return boxes_.data() + 2 * cols_ * node.id; }
  void write_leaf(TreeNode leaf, const MatrixView<T>& rows, const std::uint32_t* picks, std::size_t count);
  void enclose_children(TreeNode node);
  void enclose_unfinished(TreeNode node, const std::vector<char>& is_finished);

  std::size_t rows_;
  std::size_t cols_;
  Buffer<std::uint32_t> order_;
  Buffer<T> panels_;
  Buffer<T> boxes_;
};

/// A tree of the coordinates of a space that fits one.
FlatTree<double> tree_of(const Space& space, Team& team);

/// The least of some values in each node of a tree, given one for each of its positions.
Buffer<std::uint32_t> least_by_node(const Buffer<std::uint32_t>& values);

}  // namespace covey
