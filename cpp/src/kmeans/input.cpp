#include "kmeans/input.hpp"

#include <cmath>
#include <cstdint>
#include <limits>

#include "core/checks.hpp"
#include "core/machine.hpp"

namespace covey {

void check_job(const DataView& data, std::size_t n_clusters, double row_bytes) {
  check_shape(data);
  require(n_clusters >= 1 && n_clusters <= std::numeric_limits<std::int32_t>::max(),
          "The 'n_clusters' parameter must be from 1 to 2147483647. Got ", n_clusters, " instead.");
  require(data.rows() >= n_clusters, "n_samples=", data.rows(), " should be >= n_clusters=", n_clusters, ".");
  // The centres are dense, and held with their sums and a copy for the search.
  const double center_bytes = 24 * static_cast<double>(n_clusters) * static_cast<double>(data.cols());
  require_memory(static_cast<double>(data.rows()) * row_bytes + center_bytes, "k-means",
                 "Fit a sample of the rows and predict the rest, or use fewer clusters or columns.");
}

void check_positive_rows(std::size_t rows, std::size_t n_clusters) {
  require(rows >= n_clusters, "Only ", rows,
          " rows have a positive sample_weight, fewer than n_clusters=", n_clusters, ".");
}

Weights checked_weights(Span<double> sample_weight, std::size_t rows, std::size_t n_clusters) {
  const Weights weights(sample_weight, rows);
  check_positive_rows(weights.positive_rows(), n_clusters);
  return weights;
}

void check_stopping_rule(std::size_t max_iter, double tol) {
  require(max_iter >= 1, "The 'max_iter' parameter must be at least 1.");
  check_finite_and_not_negative("tol", tol);
}

std::size_t count_runs(const KMeansOptions& options) {
  if (options.initial_centers.rows() > 0) return 1;
  if (options.n_init > 0) return options.n_init;
  return options.make_initial_centers || options.init == KMeansInit::random ? 10 : 1;
}

FitInput::FitInput(const DataView& data, const Weights& checked, CenterMetric metric, bool needs_variance,
                   Team& team)
    : weights(checked),
      points(data, metric, team),
      columns(summarise_columns(points, weights, needs_variance, team)) {}

}  // namespace covey
