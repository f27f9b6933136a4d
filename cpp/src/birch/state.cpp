// A tree to plain values and back.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "birch/tree.hpp"
#include "core/checks.hpp"

namespace covey::cf {
namespace {

void require_intact(bool condition, const char* part) {
  require(condition, "The stored CF-tree is corrupt: its ", part, " are malformed.");
}

struct Levels {
  std::size_t depth = 0;
  std::size_t first_leaf = 0;
};

// Each level has as many nodes as the one above has entries, and the last must end with the list.
Levels check_levels(const CfTreeState& state) {
  const std::vector<std::uint64_t>& sizes = state.node_sizes;
  Levels levels;
  std::size_t entries = 0;
  for (std::size_t node = 0; node < sizes.size(); ++levels.depth) {
    const std::size_t end = entries + 1;
    require_intact(end <= sizes.size(), "node sizes");
    for (levels.first_leaf = node; node < end; ++node) {
      require_intact(sizes[node] >= 1 && sizes[node] <= state.options.branching_factor, "node sizes");
      entries += sizes[node];
    }
  }
  require_intact(state.means.rows == entries && state.means.values.size() == entries * state.means.cols,
                 "means");
  require_intact(state.weights.size() == entries, "weights");
  require_intact(state.scatters.size() == entries - std::min(entries, sizes.size() - 1), "scatters");
  return levels;
}

void check_features(const CfTreeState& state) {
  const auto all = [](const std::vector<double>& values, const auto& holds) {
    return std::all_of(values.begin(), values.end(), holds);
  };
  // The factors of 2 allow for rounding.
  require_intact(all(state.means.values, [](double x) { return std::abs(x) <= 2 * kLargestValue; }), "means");
  require_intact(all(state.weights, [](double x) { return x > 0 && x <= 2 * kLargestTotalWeight; }),
                 "weights");
  require_intact(all(state.scatters, [](double x) { return x >= 0 && std::isfinite(x); }), "scatters");
}

void check_leaf_order(std::vector<std::uint64_t> order, std::size_t leaves) {
  std::vector<std::uint64_t> every(leaves);
  std::iota(every.begin(), every.end(), 0);
  std::sort(order.begin(), order.end());
  require_intact(order == every, "leaf numbers");
}

}  // namespace

Tree::Tree(const CfTreeState& state, Search search)
    : Tree(state.means.cols, state.options.branching_factor, state.options.threshold, search) {
  const Levels levels = check_levels(state);
  check_features(state);
  check_leaf_order(state.leaf_order, state.node_sizes.size() - levels.first_leaf);
  if (levels.depth == 0) return;

  std::vector<Node*> nodes(state.node_sizes.size());
  for (Node*& node : nodes) node = nodes_.add();
  std::vector<double> mean(layout().padded_cols);
  for (std::size_t node = 0, i = 0; node < nodes.size(); ++node) {
    for (std::size_t slot = 0; slot < state.node_sizes[node]; ++slot, ++i) {
      Entry entry{state.weights[i], {0}, batch_, nullptr};
      if (node < levels.first_leaf) {
        entry.child = nodes[i + 1];
      } else {
        entry.scatter = state.scatters[shape_.size++];
      }
      std::copy_n(state.means.row(i), state.means.cols, mean.begin());
      nodes_.append(nodes[node], entry, mean.data());
    }
  }
  for (auto number = state.leaf_order.rbegin(); number != state.leaf_order.rend(); ++number) {
    Node* leaf = nodes[levels.first_leaf + *number];
    leaf->next_leaf = std::exchange(shape_.first_leaf, leaf);
  }
  shape_.root = nodes[0];
  shape_.depth = levels.depth;
}

CfTreeState Tree::state() const {
  CfTreeState state;
  state.options.threshold = threshold();
  state.options.branching_factor = layout().fan_out;
  state.means = Matrix<double>(size() > 0 ? size() + nodes_.counts().nodes - 1 : 0, layout().cols);
  std::vector<Node*> nodes(size() > 0 ? 1 : 0, shape_.root);
  std::unordered_map<Node*, std::uint64_t> leaf_numbers;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    Node* node = nodes[i];
    const bool is_leaf = nodes.size() == nodes_.counts().nodes;  // all the children have been listed
    if (is_leaf) leaf_numbers.emplace(node, leaf_numbers.size());
    state.node_sizes.push_back(node->size);
    for (std::size_t slot = 0; slot < node->size; ++slot) {
      const Entry& entry = nodes_.entries(node)[slot];
      nodes_.read_mean(node, slot, state.means.row(state.weights.size()));
      state.weights.push_back(entry.weight);
      if (is_leaf) {
        state.scatters.push_back(entry.scatter);
      } else {
        nodes.push_back(entry.child);
      }
    }
  }
  for (Node* leaf = shape_.first_leaf; leaf != nullptr; leaf = leaf->next_leaf) {
    state.leaf_order.push_back(leaf_numbers[leaf]);
  }
  return state;
}

}  // namespace covey::cf
