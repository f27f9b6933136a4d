// What a batch has changed in a tree's nodes, so that it can be taken back. An entry is saved only before its
// first change, so the cost is bounded both by the batch and by the tree.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "birch/nodes.hpp"

namespace covey::cf {

class Journal {
 public:
  /// Saves the node's size and link, and the entry in `slot` unless that is unused. The entry is then marked
  /// as belonging to `batch`.
  void save(const Nodes& nodes, Node* node, std::size_t slot, std::uint64_t batch) {
    Change change{node, node->next_leaf, node->size, slot, {}, means_.size()};
    if (slot < node->size) {
      change.entry = nodes.entries(node)[slot];
      means_.resize(change.mean_at + nodes.layout().padded_cols);
      nodes.read_mean(node, slot, &means_[change.mean_at]);
    }
    changes_.push_back(change);
    nodes.entries(node)[slot].batch = batch;
  }

  void undo(Nodes& nodes) const {
    for (auto change = changes_.rbegin(); change != changes_.rend(); ++change) {
      change->node->next_leaf = change->next_leaf;
      nodes.resize(change->node, change->size);
      if (change->slot < change->size) {
        nodes.write(change->node, change->slot, change->entry, &means_[change->mean_at]);
      }
    }
  }

  /// Keeps its memory for the next batch.
  void clear() {
    changes_.clear();
    means_.clear();
  }

 private:
  struct Change {
    Node* node;
    Node* next_leaf;
    std::size_t size;
    std::size_t slot;
    Entry entry;
    std::size_t mean_at;
  };

  std::vector<Change> changes_;
  std::vector<double> means_;
};

}  // namespace covey::cf
