#include "mixture/over_chunks.hpp"

#include <algorithm>
#include <utility>

#include "core/lifted_weights.hpp"
#include "core/rows.hpp"
#include "covey/centers.hpp"
#include "mixture/fit.hpp"
#include "mixture/start.hpp"
#include "mixture/thin_axes.hpp"

namespace covey {

std::vector<double> summarise_chunk(const DataView& rows, Span<double> weights, const MixtureRequest& request,
                                    const Execution& execution) {
  Team team(execution);
  const WeightedRows weighted{rows, weights.data(), request.weight_scale};
  if (request.thin_axes.rows > 0) return scatter_along(request.thin_axes, weighted, request.model, team);
  Summariser summariser(weighted, team);
  const Summary summary =
      request.model.weights.empty()
          ? summarise_clusters(summariser, nearest_centers(rows, request.model.means, execution),
                               request.anchors)
          : summariser.summarise(request.model, request.anchors);
  std::vector<double> answer(summary.records.begin(), summary.records.end());
  answer.push_back(summary.log_likelihood);
  return answer;
}

GaussianMixtureResult mixture_over_chunks(const MixtureChunks& chunks, const GaussianMixtureOptions& options,
                                          const Execution& execution) {
  Team team(execution);
  const Matrix<double> row = take_rows(chunks.outline, {0});
  check_mixture_job(chunks.outline, row, options, team);
  check_total_weight_is_not_tiny(chunks.largest_weight);
  const double weight_scale = weight_scale_for(chunks.largest_weight);
  const auto summarise = [&](const Mixture& model, const Anchors& anchors) {
    const std::vector<double> answer = chunks.ask({model, anchors, weight_scale, {}});
    Summary summary(anchors, team);
    std::copy_n(answer.begin(), summary.records.size(), summary.records.begin());
    summary.log_likelihood = answer.back();
    return summary;
  };
  const auto by_nearest = [&](const Matrix<double>& centers) -> Pass {
    return [&summarise, model = Mixture{options.covariance_type, {}, centers, {}, {}}](
               const Anchors& anchors) { return summarise(model, anchors); };
  };
  const auto overall = [&] { return overall_moments(by_nearest(row), row, simd::Squares::full); };
  const auto draw_start = [&](Updater& updater) {
    const Matrix<double> centers = chunks.draw_centers();
    return from_clusters(by_nearest(centers), centers, updater, team);
  };
  const auto scatter = [&](const Matrix<double>& axes, const Mixture& model) {
    return chunks.ask({model, Anchors(), weight_scale, axes});
  };
  return fit_mixture(chunks.outline, {summarise, overall, draw_start, scatter}, options, team);
}

}  // namespace covey
