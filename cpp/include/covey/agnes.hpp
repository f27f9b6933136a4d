// AGNES, or agglomerative nesting (Kaufman and Rousseeuw 1990): merges the two closest clusters until one is
// left.
//
// Every merge joins a pair that is closest to within float64 rounding, so without ties the tree is SciPy's.
// Among tied pairs the choice is the same for any number of threads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "covey/execution.hpp"
#include "covey/metric.hpp"
#include "covey/views.hpp"

namespace covey {

/// The distance between two clusters. The last three need the Euclidean metric.
enum class Linkage {
  single,    ///< between their closest rows
  complete,  ///< between their farthest rows
  average,   ///< the mean over all pairs of their rows (UPGMA)
  weighted,  ///< the plain mean over the two parts of a cluster (WPGMA)
  ward,      ///< the root of twice the rise in the sum of squares
  centroid,  ///< between their means (UPGMC)
  median,    ///< between their centres, each midway between those of its parts (WPGMC)
};

/// How nearest clusters are found. It changes only speed and the choice among ties, and gives way where the
/// linkage and the metric rule it out.
enum class AgnesStrategy {
  automatic,  ///< by the number of rows and columns, and by trial searches
  tree,       ///< a KD-tree, for few columns
  screen,     ///< all pairs in float32, rechecked in float64
  matrix,     ///< all pairs in float64
};

/// How `Dendrogram::children` lists the two nodes of a merge.
enum class ChildOrder {
  automatic,  ///< as scikit-learn does for the linkage and the metric
  prim,  ///< for single linkage, as scikit-learn does under the metrics of its trees: nearer to row 0 first
  none,  ///< not at all
};

/// The options of `agnes` and `agnes_condensed`.
struct AgnesOptions {
  Linkage linkage = Linkage::ward;  ///< the distance between two clusters
  /// Of a precomputed matrix, only the part above the diagonal counts, and it may be negative.
  Metric metric;
  /// One weight a row, or empty for all ones. A row of weight 0 joins its nearest weighted row at height 0.
  Span<double> sample_weight;
  /// A square matrix, dense or sparse. Only clusters with a nonzero entry between them, either way, may
  /// merge. Each two parts of a disconnected graph are first linked by their closest rows.
  std::optional<DataView> connectivity;
  /// Flips subtrees to minimise the distances between successive leaves. It takes cubic time at worst.
  bool optimal_ordering = false;
  ChildOrder child_order = ChildOrder::automatic;     ///< for `Dendrogram::children`
  AgnesStrategy strategy = AgnesStrategy::automatic;  ///< a speed hint
};

/// Nodes 0 to n − 1 are the rows, and merge i makes node n + i.
struct Dendrogram {
  /// SciPy's matrix. Each of the n − 1 merges has two nodes, a height and a number of rows.
  Matrix<double> linkage_matrix;
  /// The two nodes of each merge.
  std::vector<std::int64_t> children;
  /// The parts of the connectivity graph.
  std::size_t n_connected_components = 1;
};

/// The tree of dense or sparse points. One row gives a tree without merges.
Dendrogram agnes(const DataView& points, const AgnesOptions& options = {}, const Execution& execution = {});

/// The same from one row of n(n − 1)/2 distances, in the order (0, 1), (0, 2), …, (1, 2), … It does not use
/// `options.metric`, and Ward, centroid and median linkage take the distances to be Euclidean.
Dendrogram agnes_condensed(const DataView& distances, const AgnesOptions& options = {},
                           const Execution& execution = {});

/// scikit-learn numbers clusters in two ways.
enum class LabelOrder {
  heap,  ///< as it does when it cuts a whole tree
  node,  ///< by rising node, as it does when it stops early under a connectivity graph
};

/// Each row's cluster once the last `n_clusters - 1` merges are undone.
std::vector<std::int64_t> cut_tree(Span<std::int64_t> children, std::size_t n_clusters,
                                   LabelOrder order = LabelOrder::heap, const Execution& execution = {});

/// The clusters left by the merges that lie, with all those under them, at or below `height`: SciPy's rule.
std::size_t clusters_at_height(const MatrixView<double>& linkage_matrix, double height);

/// One more than the number of merges at or above `threshold`: scikit-learn's rule.
std::size_t clusters_below_threshold(const MatrixView<double>& linkage_matrix, double threshold);

}  // namespace covey
