// Bisecting k-means (Steinbach, Karypis and Kumar 2000): start from one cluster, and keep splitting one in
// two.
//
// The draws and the rules are scikit-learn's, so a seed gives its clusters. A cluster of identical rows is
// never split, so all the clusters hold a row whenever there are that many distinct rows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "covey/centers.hpp"
#include "covey/kmeans.hpp"

namespace covey {

/// Which cluster to split next.
enum class BisectingStrategy {
  biggest_inertia,  ///< by the weighted sum of squared distances to its centre
  largest_cluster,  ///< by weight
};

/// The options of `bisecting_kmeans`.
struct BisectingKMeansOptions {
  std::size_t n_clusters = 8;            ///< at most the number of rows of positive weight
  KMeansInit init = KMeansInit::random;  ///< how each split starts
  /// When set, it returns the two centres from which to split the listed rows, whatever `init` says.
  std::function<Matrix<double>(Span<std::size_t> rows)> make_initial_centers;
  /// Runs for each split, of which the one with the least inertia is kept.
  std::size_t n_init = 1;
  std::size_t max_iter = 300;  ///< the most rounds in one run
  /// A run stops once the two centres' squared moves add up to `tol` or less, in the data's own units.
  double tol = 1e-4;
  /// Which cluster to split next.
  BisectingStrategy bisecting_strategy = BisectingStrategy::biggest_inertia;
  CenterMetric metric = CenterMetric::euclidean;  ///< as in KMeansOptions
  RandomState random_state;                       ///< for the starts
  Span<double> sample_weight;                     ///< one weight a row, or empty for all ones
};

/// What `bisecting_kmeans` returns.
struct BisectingKMeansResult {
  /// The leaves, from left to right. For float32 points the values are rounded to float32.
  Matrix<double> centers;
  std::vector<std::int32_t> labels;  ///< each row's cluster
  double inertia = 0;                ///< as in KMeansResult
  /// Clusters that hold a row. Fewer than `n_clusters` means too few distinct rows.
  std::size_t n_occupied = 0;

  /// The hierarchy. Split s, the root first, has its two sides at 2s and 2s + 1 in both of these.
  Matrix<double> split_centers;
  /// Where each side leads: to a later split, or if negative to cluster `-1 - value`.
  std::vector<std::int32_t> split_children;
};

/// The points may be dense or sparse.
BisectingKMeansResult bisecting_kmeans(const DataView& points, const BisectingKMeansOptions& options,
                                       const Execution& execution = {});

/// Labels rows by descending the hierarchy, to the nearer side at each split. The training rows get their own
/// labels, which need not be their nearest centres.
std::vector<std::int32_t> bisecting_predict(const DataView& points, const Centers& split_centers,
                                            Span<std::int32_t> split_children,
                                            const Execution& execution = {});

}  // namespace covey
