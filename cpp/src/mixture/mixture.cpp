#include "covey/mixture.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/checks.hpp"
#include "core/lifted_weights.hpp"
#include "mixture/fit.hpp"
#include "mixture/model.hpp"
#include "mixture/queries.hpp"
#include "mixture/start.hpp"
#include "mixture/thin_axes.hpp"

namespace covey {
namespace {

void check_options(const DataView& points, const GaussianMixtureOptions& options) {
  const std::size_t components = options.n_components;
  require(!points.is_sparse(), "A Gaussian mixture needs dense input.");
  require(components >= 1 && components <= std::numeric_limits<std::int32_t>::max(),
          "The 'n_components' parameter must be from 1 to 2147483647. Got ", components, " instead.");
  require(points.rows() >= components,
          "Expected n_samples >= n_components but got n_components = ", components,
          ", n_samples = ", points.rows(), ".");
  require(options.n_init >= 1, "The 'n_init' parameter must be at least 1.");
  require(options.verbose_interval >= 1, "The 'verbose_interval' parameter must be at least 1.");
  check_finite_and_not_negative("tol", options.tol);
  check_finite_and_not_negative("reg_covar", options.reg_covar);
}

// The parts of the start that the caller gave; the others are empty.
Mixture given_start(const DataView& points, const GaussianMixtureOptions& options, Team& team) {
  const std::size_t components = options.n_components;
  Mixture given;
  given.covariance_type = options.covariance_type;
  if (options.warm_start != nullptr) {
    require(options.warm_start->covariance_type == options.covariance_type &&
                options.warm_start->means.rows == components,
            "A warm start cannot change n_components or covariance_type.");
    Mixture warm = *options.warm_start;
    if (auto repaired = check_mixture(warm, points.cols(), team))
      warm.precisions_cholesky = std::move(*repaired);
    return warm;
  }
  if (const Span<double> weights = options.weights_init; !weights.empty()) {
    require(weights.size() == components, "weights_init has ", weights.size(),
            " values, but n_components is ", components, ".");
    require(std::all_of(weights.begin(), weights.end(), [](double w) { return w >= 0 && w <= 1; }),
            "The parameter 'weights' should be in the range [0, 1]: check weights_init.");
    const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
    require(std::abs(sum - 1) <= 1e-6,
            "The parameter 'weights' should be normalized, but weights_init adds up to ", sum, ".");
    given.weights.assign(weights.begin(), weights.end());
  }
  if (const DataView& means = options.means_init; means.rows() > 0) {
    require(means.rows() == components && means.cols() == points.cols(), "means_init should have the shape (",
            components, ", ", points.cols(), "), but has (", means.rows(), ", ", means.cols(), ").");
    given.means = checked_copy(means, "means_init");
  }
  if (!options.precisions_init.empty()) {
    given.precisions_cholesky = factor_precisions(options.precisions_init,
                                                  {options.covariance_type, components, points.cols()}, team);
  }
  return given;
}

bool is_complete(const Mixture& given) {
  return !given.weights.empty() && given.means.rows > 0 && !given.precisions_cholesky.empty();
}

Mixture next_start(const MixtureRows& rows, const GaussianMixtureOptions& options, const Mixture& given,
                   Updater& updater, Team& team) {
  team.poll();  // Each copy of a large model takes a while.
  if (is_complete(given)) return given;
  team.begin_stage("mixture start", 1);
  Mixture model = rows.draw_start(updater);
  if (!given.weights.empty()) model.weights = given.weights;
  if (given.means.rows > 0) model.means = given.means;
  if (given.precisions_cholesky.empty()) {
    factor_covariances(model, options.reg_covar > 0, team);
    widen_thin_axes(model, team);
  } else {
    model.precisions_cholesky = given.precisions_cholesky;
    model.covariances.clear();
  }
  return model;
}

GaussianMixtureResult run_em(const MixtureRows& rows, const GaussianMixtureOptions& options, Updater& updater,
                             Mixture start, Team& team) {
  GaussianMixtureResult run;
  Mixture& model = run.model = std::move(start);
  double previous = options.warm_start != nullptr ? options.warm_lower_bound : run.lower_bound;
  const Pass pass = [&](const Anchors& anchors) { return rows.summarise(model, anchors); };
  team.begin_stage("EM", options.max_iter);
  while (run.n_iter < options.max_iter && !run.converged) {
    const Moments moments = updater.gather(pass, updater.anchors_at(model.means, model.weights));
    model.covariances = std::vector<double>();  // Nothing reads them again, and they can be large.
    Mixture next = updater.update(moments, team);
    factor_covariances(next, options.reg_covar > 0, team);
    measure_thin_axes(
        next, options.reg_covar, [&](const Matrix<double>& axes) { return rows.scatter_along(axes, model); },
        team);
    model = std::move(next);
    run.lower_bound = moments.summary.log_likelihood / moments.summary.total_mass();
    run.lower_bounds.push_back(run.lower_bound);
    run.converged = std::abs(run.lower_bound - std::exchange(previous, run.lower_bound)) < options.tol;
    if (++run.n_iter % options.verbose_interval == 0) team.advance(options.verbose_interval);
  }
  return run;
}

}  // namespace

GaussianMixtureResult fit_mixture(const DataView& outline, const MixtureRows& rows,
                                  const GaussianMixtureOptions& options, Team& team) {
  const Mixture given = given_start(outline, options, team);
  std::optional<Moments> overall;
  if (options.covariance_type == CovarianceType::tied) overall = rows.overall_moments();

  GaussianMixtureResult best;
  for (std::size_t run = 0; run < (is_complete(given) ? 1 : options.n_init); ++run) {
    Updater updater(options.covariance_type, options.reg_covar, overall);
    GaussianMixtureResult result =
        run_em(rows, options, updater, next_start(rows, options, given, updater, team), team);
    if (result.lower_bound > best.lower_bound || best.n_iter == 0) best = std::move(result);
  }
  if (best.model.covariances.empty()) best.model.covariances = covariances_of(best.model, team);
  best.precisions = precisions_of(best.model, team);
  return best;
}

void check_mixture_job(const DataView& outline, const DataView& at_hand,
                       const GaussianMixtureOptions& options, const Team& team) {
  check_shape(outline);
  check_options(outline, options);
  const CovarianceShape shape(options.covariance_type, options.n_components, outline.cols());
  check_memory(at_hand, options.n_components, shape.has_matrices ? shape.count : 0, team);
}

GaussianMixtureResult gaussian_mixture(const DataView& points, const GaussianMixtureOptions& options,
                                       const Execution& execution) {
  Team team(execution);
  check_mixture_job(points, points, options, team);
  const LiftedWeights lifted(options.sample_weight, team, 1);
  const Weights weights(lifted.values(), points.rows());
  check_values(points, team);

  const WeightedRows weighted{points, weights.from(0), weight_scale_for(weights.largest())};
  Summariser summariser(weighted, team);
  const MixtureJob job{points, options, weights, summariser, team};
  Random random(options.random_state);
  const MixtureRows rows{
      [&](const Mixture& model, const Anchors& anchors) { return summariser.summarise(model, anchors); },
      [&] { return overall_moments(job, simd::Squares::full); },
      [&](Updater& updater) { return draw_start(job, updater, random); },
      [&](const Matrix<double>& axes, const Mixture& model) {
        return scatter_along(axes, weighted, model, team);
      }};
  GaussianMixtureResult best = fit_mixture(points, rows, options, team);
  best.labels = most_probable_components(points, best.model, team);
  return best;
}

}  // namespace covey
