// The CF-tree of BIRCH (Zhang, Ramakrishnan and Livny 1996), which sums up a stream of rows as subclusters.
//
// A row goes down to the nearest entry at each level, and joins the subcluster that it reaches if their joint
// radius is within the threshold; otherwise it starts a new one. Full nodes split as scikit-learn's do. A
// feature is a weight, a mean and a centred scatter (BETULA: Lang and Schubert 2020), so data far from the
// origin loses nothing to cancellation.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "covey/execution.hpp"
#include "covey/views.hpp"

namespace covey {

/// The options of a CfTree.
struct CfTreeOptions {
  /// The largest radius of a subcluster: the root of its rows' mean squared distance from their mean.
  double threshold = 0.5;
  /// The most entries in a node.
  std::size_t branching_factor = 50;
  /// With more subclusters than this, the tree raises its threshold and rebuilds itself. 0 means no limit.
  std::size_t max_subclusters = 0;
};

/// Cluster features, one a row.
struct Subclusters {
  Matrix<double> centers;       ///< the weighted means
  std::vector<double> weights;  ///< the number of rows, or their total weight
  /// The weighted sum of squared distances from a subcluster's rows to its centre.
  std::vector<double> scatters;
};

/// A tree as plain values. Nodes are listed breadth first, so the child of inner entry i is node i + 1.
struct CfTreeState {
  /// With the threshold as it stands.
  CfTreeOptions options;
  std::vector<std::uint64_t> node_sizes;  ///< the entries in each node
  /// The mean of every entry, node after node.
  Matrix<double> means;
  std::vector<double> weights;  ///< of every entry
  /// Of the leaves' entries, which are the last ones.
  std::vector<double> scatters;
  /// The leaves in the order of `subclusters()`, numbered from the first leaf in `node_sizes`.
  std::vector<std::uint64_t> leaf_order;
};

/// A call that throws, be it for bad input or from the progress callback, leaves the tree as it was.
class CfTree {
 public:
  /// An empty tree for rows of `cols` columns.
  explicit CfTree(std::size_t cols, const CfTreeOptions& options = {});
  /// Checks `state`, and carries on exactly as the tree that it came from.
  explicit CfTree(const CfTreeState& state);
  /// A copy is independent of its original. A tree that was moved from may only be assigned to or destroyed.
  CfTree(const CfTree& other);
  CfTree(CfTree&& other) noexcept;
  CfTree& operator=(CfTree other) noexcept;
  ~CfTree();

  /// Inserts the rows in order, each one whole. How rows are divided among calls makes no difference.
  void insert(const DataView& points, Span<double> sample_weight = {}, const Execution& execution = {});

  /// Inserts the subclusters of `other`. If its threshold is the larger, this tree takes it.
  void merge(const CfTree& other, const Execution& execution = {});

  /// A tree with other options, into which this one's subclusters have been inserted whole.
  CfTree rebuilt(const CfTreeOptions& options, const Execution& execution = {}) const;

  /// The leaves' entries, in scikit-learn's order.
  Subclusters subclusters() const;
  /// For storing the tree, or sending it to another process.
  CfTreeState state() const;

  /// The columns of a row.
  std::size_t cols() const;
  /// The number of subclusters.
  std::size_t size() const;
  /// The threshold as it stands.
  double threshold() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace covey
