// The arena that holds a CF-tree's nodes, and access to their entries.
#pragma once

#include <cstddef>
#include <vector>

#include "core/buffer.hpp"
#include "simd/cf_kernels.hpp"

namespace covey::cf {

using Node = simd::CfNode;
using Entry = simd::CfEntry;

/// How a node finds its nearest entry. It never changes a result.
enum class Search { columns, screen };

constexpr Search fastest_search(std::size_t cols) {
  return cols <= simd::kCfMostColumns ? Search::columns : Search::screen;
}

/// Means pass in and out as `layout().padded_cols` values. Nodes never move.
class Nodes {
 public:
  Nodes(std::size_t cols, std::size_t fan_out, Search search);

  const simd::CfLayout& layout() const { return layout_; }
  const simd::CfKernels& kernels() const { return *kernels_; }

  /// A new, empty node.
  Node* add();
  std::size_t count() const { return count_; }
  /// Frees every node but the first `count`.
  void keep_first(std::size_t count);

  Entry* entries(Node* node) const { return simd::entries_of(node, layout_); }
  /// Writes `layout().cols` values, without the padding.
  void read_mean(Node* node, std::size_t slot, double* out) const;
  void write(Node* node, std::size_t slot, const Entry& entry, const double* mean) const;
  void append(Node* node, const Entry& entry, const double* mean) const;
  /// Slots that this adds must be written before the node is searched.
  void resize(Node* node, std::size_t size) const;

 private:
  struct Slab {
    Buffer<char> bytes;
    std::size_t first_node;
  };

  const simd::CfKernels* kernels_ = &simd::kernels<simd::CfKernels>();
  simd::CfLayout layout_;
  std::vector<Slab> slabs_;
  std::size_t count_ = 0;
};

}  // namespace covey::cf
