#include "search/flat_tree.hpp"

#include <array>
#include <numeric>
#include <utility>

#include "core/machine.hpp"
#include "core/permute.hpp"

namespace covey {

Buffer<std::uint32_t> query_order(const DataView& queries, Team& team) {
  if (queries.rows() > 256) return tree_order<double>(queries, kLeafRows, team);
  Buffer<std::uint32_t> order(queries.rows());
  std::iota(order.begin(), order.end(), 0);
  return order;
}

template <class T>
FlatTree<T>::FlatTree(const DataView& points, Team& team, const double* origin)
    : rows_(points.rows()),
      cols_(points.cols()),
      panels_(leaves() * kLeafRows * cols_),
      boxes_(2 * cols_ * nodes() + simd::kMaxLanes) {
  std::fill(boxes_.end() - simd::kMaxLanes, boxes_.end(), T{0});
  std::vector<char> is_finished(nodes());
  order_ =
      tree_order<T>(points, kLeafRows, team, origin,
                    [&](TreeNode top, const MatrixView<T>& rows, const std::uint32_t* order) {
                      for_each_node_upward(top, [&](TreeNode node) {
                        if (!node.is_leaf()) return enclose_children(node);
                        write_leaf(node, rows, order + (begin(node) - begin(top)), end(node) - begin(node));
                      });
                      is_finished[top.id] = 1;
                    });
  enclose_unfinished(root(), is_finished);
}

template <class T>
FlatTree<T>::FlatTree(Buffer<T> values, std::size_t cols, Team& team)
    : rows_(values.size() / cols),
      cols_(cols),
      order_(tree_order<T>(MatrixView<T>{values.data(), rows_, cols}, kLeafRows, team)),
      panels_(std::move(values)),
      boxes_(2 * cols_ * nodes() + simd::kMaxLanes, T{0}) {
  panels_.resize(leaves() * kLeafRows * cols_);
  const auto row = [&](std::size_t i) { return panels_.data() + i * cols_; };
  permute_rows(panels_.data(), cols_, {order_.data(), rows_}, team);
  std::vector<TreeNode> all_leaves;
  list_subtrees(root(), 1, all_leaves);
  std::array<std::uint32_t, kLeafRows> picks;
  std::iota(picks.begin(), picks.end(), 0);
  PerWorker<Buffer<T>> copies(team.size());
  team.for_each(all_leaves.size(), [&](std::size_t task, std::size_t worker) {
    const TreeNode leaf = all_leaves[task];
    const std::size_t count = end(leaf) - begin(leaf);
    copies[worker].assign(row(begin(leaf)), row(end(leaf)));
    write_leaf(leaf, {copies[worker].data(), count, cols_}, picks.data(), count);
  });
  for_each_node_upward(root(), [&](TreeNode node) {
    if (!node.is_leaf()) enclose_children(node);
  });
}

template <class T>
void FlatTree<T>::write_leaf(TreeNode leaf, const MatrixView<T>& rows, const std::uint32_t* picks,
                             std::size_t count) {
  std::array<const T*, kLeafRows> row;
  for (std::size_t lane = 0; lane < count; ++lane) row[lane] = rows.row(picks[lane]);
  std::fill(row.begin() + count, row.end(), row[count - 1]);
  T* column = panels_.data() + begin(leaf) * cols_;
  for (std::size_t j = 0; j < cols_; ++j, column += kLeafRows) {
    // Several running extremes, so that no step waits for the one before.
    constexpr std::size_t kWays = 4;
    std::array<T, kWays> low;
    low.fill(row[0][j]);
    std::array<T, kWays> high = low;
    for (std::size_t first = 0; first < kLeafRows; first += kWays) {
      for (std::size_t way = 0; way < kWays; ++way) {
        const T value = column[first + way] = row[first + way][j];
        low[way] = low[way] < value ? low[way] : value;
        high[way] = high[way] > value ? high[way] : value;
      }
    }
    box(leaf)[j] = std::min(std::min(low[0], low[1]), std::min(low[2], low[3]));
    box(leaf)[cols_ + j] = std::max(std::max(high[0], high[1]), std::max(high[2], high[3]));
  }
}

template <class T>
void FlatTree<T>::enclose_children(TreeNode node) {
  const T* left = box(node.left());
  const T* right = box(node.right());
  T* both = box(node);
  for (std::size_t j = 0; j < cols_; ++j) both[j] = std::min(left[j], right[j]);
  for (std::size_t j = cols_; j < 2 * cols_; ++j) both[j] = std::max(left[j], right[j]);
}

template <class T>
void FlatTree<T>::enclose_unfinished(TreeNode node, const std::vector<char>& is_finished) {
  if (is_finished[node.id] != 0) return;
  enclose_unfinished(node.left(), is_finished);
  enclose_unfinished(node.right(), is_finished);
  enclose_children(node);
}

template class FlatTree<float>;
template class FlatTree<double>;

FlatTree<double> tree_of(const Space& space, Team& team) {
  require_memory(static_cast<double>(space.rows()) * (9.0 * static_cast<double>(space.dims()) + 10),
                 "The KD-tree", "Index fewer rows.");
  Buffer<double> storage;
  return {space.coordinates(storage, team), team};
}

Buffer<std::uint32_t> least_by_node(const Buffer<std::uint32_t>& values) {
  const Blocks leaves{values.size(), kLeafRows};
  Buffer<std::uint32_t> least(2 * leaves.number());
  for_each_node_upward({0, 0, static_cast<std::uint32_t>(leaves.number())}, [&](TreeNode node) {
    least[node.id] = node.is_leaf() ? *std::min_element(values.data() + leaves.begin(node.first_leaf),
                                                        values.data() + leaves.end(node.first_leaf))
                                    : std::min(least[node.left().id], least[node.right().id]);
  });
  return least;
}

}  // namespace covey
