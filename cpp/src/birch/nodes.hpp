// The memory that holds a CF-tree's nodes, and access to their entries.
#pragma once

#include <cstddef>

#include "birch/arena.hpp"
#include "core/buffer.hpp"
#include "core/team.hpp"
#include "simd/cf_kernels.hpp"

namespace covey::cf {

using Node = simd::CfNode;
using Entry = simd::CfEntry;

/// How a node finds its nearest entry. It never changes a result.
enum class Search { columns, screen };

Search fastest_search(std::size_t cols);

/// Means pass in and out as `layout().padded_cols` values. Nodes never move.
class Nodes {
 public:
  Nodes(std::size_t cols, std::size_t fan_out, Search search);

  const simd::CfLayout& layout() const { return layout_; }
  const simd::CfKernels& kernels() const { return *kernels_; }

  /// A new, empty node.
  Node* add();

  struct Counts {
    std::size_t nodes = 0;
    std::size_t records = 0;
  };
  Counts counts() const { return {nodes_.count(), records_.count()}; }
  /// Frees every node and record but the first few.
  void keep_first(Counts counts);
  Arena& records() { return records_; }

  Entry* entries(Node* node) const { return simd::entries_of(node, layout_); }
  /// Writes `layout().cols` values, without the padding.
  void read_mean(Node* node, std::size_t slot, double* out) const;
  /// An entry that needs a record and has none gets one. `mean` may be the entry's own record.
  void write(Node* node, std::size_t slot, Entry entry, const double* mean);
  void append(Node* node, const Entry& entry, const double* mean);
  /// Slots that this adds must be written before the node is searched.
  void resize(Node* node, std::size_t size);

  /// Measures the screens from `origin`, in a scale that suits squared distances near `squared`.
  void recentre(const double* origin, double squared, Team& team);

 private:
  const simd::CfKernels* kernels_ = &simd::kernels<simd::CfKernels>();
  simd::CfLayout layout_;
  Arena nodes_;
  Arena records_;
  Buffer<double> origin_;
  Buffer<float> far_screen_;
};

}  // namespace covey::cf
