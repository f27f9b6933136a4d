// BIRCH (Zhang, Ramakrishnan and Livny 1996): a CF-tree sums the rows up as subclusters, Ward's method
// clusters those, and each row takes the label of its nearest subcluster. For a stream, use CfTree and
// `label_subclusters` directly.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "covey/cf_tree.hpp"
#include "covey/execution.hpp"
#include "covey/views.hpp"

namespace covey {

/// The options of `birch`.
struct BirchOptions {
  CfTreeOptions tree;  ///< the threshold, and the limits on nodes and subclusters
  /// For Ward's method. With 0, or with fewer subclusters than this, each subcluster is a cluster.
  std::size_t n_clusters = 3;
  /// Whether Ward's method weights each subcluster by its size.
  bool weight_subclusters = false;
  bool compute_labels = true;  ///< whether to label the rows
  /// One weight a row, or empty for all ones.
  Span<double> sample_weight;
};

/// What `birch` returns.
struct BirchResult {
  /// For float32 points the centres are rounded to float32, and `labels` refers to those.
  Subclusters subclusters;
  std::vector<std::int64_t> subcluster_labels;  ///< each subcluster's cluster
  /// The cluster of each row's nearest subcluster. Empty without `compute_labels`.
  std::vector<std::int64_t> labels;
  /// The threshold that was asked for, or what `max_subclusters` raised it to.
  double threshold = 0;
};

/// The points may be dense or sparse.
BirchResult birch(const DataView& points, const BirchOptions& options = {}, const Execution& execution = {});

/// The global step: each subcluster's cluster, numbered as scikit-learn does. `n_clusters` is as in
/// BirchOptions, and empty `weights` are all ones.
std::vector<std::int64_t> label_subclusters(const DataView& centers, std::size_t n_clusters,
                                            Span<double> weights = {}, const Execution& execution = {});

}  // namespace covey
