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
    Record record{node, node->next_leaf, node->size, slot, {}, means_.size()};
    if (slot < node->size) {
      record.entry = nodes.entries(node)[slot];
      means_.resize(record.mean_at + nodes.layout().padded_cols);
      nodes.read_mean(node, slot, &means_[record.mean_at]);
    }
    records_.push_back(record);
    nodes.entries(node)[slot].batch = batch;
  }

  void undo(const Nodes& nodes) const {
    for (auto record = records_.rbegin(); record != records_.rend(); ++record) {
      record->node->next_leaf = record->next_leaf;
      nodes.resize(record->node, record->size);
      if (record->slot < record->size) {
        nodes.write(record->node, record->slot, record->entry, &means_[record->mean_at]);
      }
    }
  }

  /// Keeps its memory for the next batch.
  void clear() {
    records_.clear();
    means_.clear();
  }

 private:
  struct Record {
    Node* node;
    Node* next_leaf;
    std::size_t size;
    std::size_t slot;
    Entry entry;
    std::size_t mean_at;
  };

  std::vector<Record> records_;
  std::vector<double> means_;
};

}  // namespace covey::cf
