// Gaussian mixtures, fitted by expectation-maximisation (Dempster, Laird and Rubin 1977).
//
// The starts, the draws and the stopping rule are scikit-learn's, so a seed gives its mixture. All arithmetic
// is float64, whatever the type of the points.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "covey/execution.hpp"
#include "covey/random_state.hpp"
#include "covey/views.hpp"

namespace covey {

/// With k components and d columns, covariances and precisions have these shapes, in C order.
enum class CovarianceType {
  full,       ///< k × d × d: a matrix for each component
  tied,       ///< d × d: one matrix for them all
  diag,       ///< k × d: a variance for each component and column
  spherical,  ///< k: a variance for each component
};

/// A fitted model with k components. One may also be put together by hand.
struct Mixture {
  CovarianceType covariance_type = CovarianceType::full;  ///< gives the last two their shapes
  std::vector<double> weights;                            ///< each component's share
  Matrix<double> means;                                   ///< one a row
  /// Only for the caller to read: the functions below go by `precisions_cholesky`.
  std::vector<double> covariances;
  /// Upper triangular U for which U Uᵀ is the inverse covariance; 1 / √variance for diag and spherical.
  std::vector<double> precisions_cholesky;
};

/// What a query reads of a mixture, wherever that lies in memory. A Mixture converts to it.
struct MixtureView {
  /// Empty, or a view of the given model, which must outlive it.
  MixtureView() = default;
  MixtureView(const Mixture& model);

  CovarianceType covariance_type = CovarianceType::full;  ///< gives the factors their shape
  Span<double> weights;                                   ///< each component's share
  DataView means;                                         ///< one a row; dense
  Span<double> precisions_cholesky;                       ///< as in Mixture
};

/// Where a run starts.
enum class MixtureInit {
  kmeans,            ///< the clusters of one k-means run
  plus_plus,         ///< one row a component, picked by greedy k-means++
  random,            ///< random responsibilities
  random_from_data,  ///< one random row a component
};

/// The options of `gaussian_mixture`.
struct GaussianMixtureOptions {
  std::size_t n_components = 1;                           ///< at most the number of rows of positive weight
  CovarianceType covariance_type = CovarianceType::full;  ///< the form of the covariances
  /// A run stops once a round changes the mean log-likelihood by less than this.
  double tol = 1e-3;
  /// Added to every variance. With 0, a singular covariance is an error.
  double reg_covar = 1e-6;
  /// The most rounds in one run. 0 returns the start.
  std::size_t max_iter = 100;
  /// Runs, of which the one with the highest likelihood is kept.
  std::size_t n_init = 1;
  MixtureInit init = MixtureInit::kmeans;  ///< where each run starts
  /// Each of these three that is not empty replaces that part of the start.
  Span<double> weights_init;
  DataView means_init;           ///< one a row
  Span<double> precisions_init;  ///< inverse covariances, shaped as CovarianceType says
  /// When set, the one run carries on from this mixture, whose fit ended at `warm_lower_bound`.
  const Mixture* warm_start = nullptr;
  /// The first round is compared with it, to test for convergence.
  double warm_lower_bound = -std::numeric_limits<double>::infinity();
  RandomState random_state;  ///< for the starts
  /// One weight a row, or empty for all ones.
  Span<double> sample_weight;
  /// Progress reports count the rounds in steps of this many.
  std::size_t verbose_interval = 1;
};

/// What `gaussian_mixture` returns.
struct GaussianMixtureResult {
  Mixture model;  ///< of the best run
  /// The inverses of `model.covariances`.
  std::vector<double> precisions;
  /// Each row's most probable component.
  std::vector<std::int32_t> labels;
  /// The mean log-likelihood that each round started from.
  std::vector<double> lower_bounds;
  /// The last of them, or minus infinity if there was no round.
  double lower_bound = -std::numeric_limits<double>::infinity();
  std::size_t n_iter = 0;  ///< the rounds of that run
  bool converged = false;  ///< whether it stopped by `tol`
};

/// The points must be dense.
GaussianMixtureResult gaussian_mixture(const DataView& points, const GaussianMixtureOptions& options,
                                       const Execution& execution = {});

/// Each row's most probable component, the lowest among equals.
std::vector<std::int32_t> mixture_labels(const DataView& points, const MixtureView& model,
                                         const Execution& execution = {});

/// Writes each row's probability of coming from each component: `points.rows()` by k values in C order.
void mixture_probabilities(const DataView& points, const MixtureView& model, double* out,
                           const Execution& execution = {});

/// Writes the logarithm of the mixture's density at each row.
void mixture_log_densities(const DataView& points, const MixtureView& model, double* out,
                           const Execution& execution = {});

/// What `mixture_score` returns.
struct MixtureScore {
  double mean_log_likelihood = 0;  ///< higher is better
  double bic = 0;                  ///< the Bayesian information criterion; lower is better
  double aic = 0;                  ///< Akaike's
};

/// How well the mixture explains the rows, each counted by its weight.
MixtureScore mixture_score(const DataView& points, const MixtureView& model, Span<double> sample_weight = {},
                           const Execution& execution = {});

/// What `mixture_sample` returns.
struct MixtureSample {
  Matrix<double> points;             ///< one draw a row
  std::vector<std::int32_t> labels;  ///< each one's component
};

/// Independent draws from the mixture, with the component that each came from.
MixtureSample mixture_sample(const Mixture& model, std::size_t count, const RandomState& random_state = {});

}  // namespace covey
