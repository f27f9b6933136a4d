// k-means: Lloyd's algorithm (Lloyd 1982) from greedy k-means++ seeds (Arthur and Vassilvitskii 2007).
//
// Every row goes to the centre that float64 brute force picks, the lowest index among equals. The draws, the
// stopping rule and the relocation of empty clusters are scikit-learn's, so a seed gives its clusters.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "covey/centers.hpp"
#include "covey/execution.hpp"
#include "covey/random_state.hpp"
#include "covey/views.hpp"

namespace covey {

/// Where a run starts.
enum class KMeansInit {
  plus_plus,  ///< greedy k-means++
  random,     ///< distinct rows, drawn in proportion to their weights
};

/// The options of `kmeans`.
struct KMeansOptions {
  std::size_t n_clusters = 8;               ///< at most the number of rows of positive weight
  KMeansInit init = KMeansInit::plus_plus;  ///< where each run starts
  /// When it has rows, the one run starts here, whatever `init` says.
  DataView initial_centers;
  /// When set, each run starts from what it returns, whatever `init` says.
  std::function<Matrix<double>()> make_initial_centers;
  /// Runs, of which the one with the least inertia is kept. 0 means one for k-means++, else ten.
  std::size_t n_init = 0;
  std::size_t max_iter = 300;  ///< the most rounds in one run
  /// A run stops once the centres' squared moves add up to `tol` times the mean column variance, or less.
  double tol = 1e-4;
  /// Cosine gives spherical k-means: rows count by their direction alone, and the centres have unit length.
  CenterMetric metric = CenterMetric::euclidean;
  /// After the best run, keep moving centres from where they are least useful to where the error is largest,
  /// while the inertia falls. It takes about twenty more runs, and never ends worse.
  bool refine = false;
  RandomState random_state;  ///< for the starts
  /// One weight a row, or empty for all ones.
  Span<double> sample_weight;
};

/// What `kmeans` returns.
struct KMeansResult {
  /// For float32 points the values are rounded to float32, and `labels` and `inertia` refer to those.
  Matrix<double> centers;
  std::vector<std::int32_t> labels;  ///< each row's nearest centre
  /// The weighted sum of squared distances from the rows to their centres, or under cosine of 1 − cos.
  double inertia = 0;
  /// The rounds of the best run, before any refining.
  std::size_t n_iter = 0;
  /// Clusters that hold a row. Fewer than `n_clusters` means too few distinct rows.
  std::size_t n_occupied = 0;
};

/// The points may be dense or sparse.
KMeansResult kmeans(const DataView& points, const KMeansOptions& options, const Execution& execution = {});

/// The options of `kmeans_plusplus`.
struct KMeansPlusPlusOptions {
  std::size_t n_clusters = 8;  ///< the rows to pick
  /// Candidates tried for each centre after the first. 0 means 2 + ln(n_clusters); 1 is plain k-means++.
  std::size_t n_local_trials = 0;
  RandomState random_state;    ///< for the candidates
  Span<double> sample_weight;  ///< one weight a row, or empty for all ones
};

/// The rows that greedy k-means++ picks as centres.
std::vector<std::size_t> kmeans_plusplus(const DataView& points, const KMeansPlusPlusOptions& options,
                                         const Execution& execution = {});

}  // namespace covey
