// A CF-tree at one threshold. It trusts its input; CfTree adds the checks and the limit on its size.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "birch/journal.hpp"
#include "birch/nodes.hpp"
#include "birch/siblings.hpp"
#include "core/team.hpp"
#include "covey/cf_tree.hpp"

namespace covey::cf {

class Tree {
 public:
  Tree(std::size_t cols, std::size_t fan_out, double threshold, Search search);
  /// Checks everything in `state` but its options.
  Tree(const CfTreeState& state, Search search);

  const simd::CfLayout& layout() const { return nodes_.layout(); }
  std::size_t size() const { return shape_.size; }
  double threshold() const { return shape_.threshold; }
  void set_threshold(double threshold) { shape_.threshold = threshold; }
  double weight() const;

  /// Inserts rows until there are more than `most` subclusters, and returns how many rows that took.
  std::size_t insert(const simd::CfRows& rows, std::size_t most, Team& team);

  /// `undo_batch` takes back everything since `begin_batch`, even after an exception.
  void begin_batch();
  void undo_batch();

  /// For each subcluster that has siblings, the squared radius that it and the nearest one would have.
  std::vector<double> joint_radii(Team& team) const;

  Subclusters subclusters() const;
  /// All but `options.max_subclusters`.
  CfTreeState state() const;

 private:
  struct Shape {
    double threshold;
    Node* root = nullptr;
    Node* first_leaf = nullptr;
    std::size_t depth = 0;
    std::size_t size = 0;
  };

  simd::CfInsertion next_job(std::size_t room);
  void plant(const simd::CfRows& rows);
  void split_upwards(const simd::CfStep* path, Team& team);
  void split(Node* node, bool is_leaf, Node* parent, std::size_t slot, Team& team);
  void save(Node* node, std::size_t slot);

  Nodes nodes_;
  Shape shape_;

  std::uint64_t batch_ = 0;
  Shape shape_before_;  // an empty one needs no journal
  Nodes::Counts counts_before_;
  Journal journal_;

  Siblings siblings_;
  std::vector<simd::CfStep> steps_;
  Buffer<double> old_means_;
  Buffer<double> squares_;
  Buffer<float> framed_rows_;
  Buffer<std::int32_t> keys_;
  Buffer<std::uint32_t> close_slots_;
  simd::CfCloseCalls close_calls_{};
  std::vector<double> joint_mean_;
};

}  // namespace covey::cf
