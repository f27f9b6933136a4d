#include "kmeans/input.hpp"

#include <cmath>
#include <cstdint>
#include <limits>

#include "core/checks.hpp"
#include "core/machine.hpp"
#include "kmeans/seeding.hpp"
#include "search/directions.hpp"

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
      scales(metric == CenterMetric::cosine ? unit_scales(data, team) : Buffer<double>()),
      points{data, scales.empty() ? nullptr : scales.data()},
      columns(summarise_columns(points, weights, needs_variance, team)) {}

Matrix<double> given_start(const DataView& start, const Points& points, std::size_t n_clusters) {
  require(start.rows() == n_clusters, "The shape of the initial centers (", start.rows(), ", ", start.cols(),
          ") does not match the number of clusters ", n_clusters, ".");
  require(start.cols() == points.cols(), "The shape of the initial centers (", start.rows(), ", ",
          start.cols(), ") does not match the number of features of the data ", points.cols(), ".");
  Matrix<double> centers = checked_copy(start, "init");
  for (std::size_t row = 0; points.scales != nullptr && row < centers.rows; ++row) {
    if (!normalise(centers.row(row), centers.cols)) refuse_zero_row("init", row);
  }
  return centers;
}

Matrix<double> drawn_start(KMeansInit init, const Points& points, const Weights& weights,
                           std::size_t n_clusters, bool reports_progress, Random& random, Team& team) {
  const std::vector<std::size_t> rows =
      init == KMeansInit::plus_plus
          ? plus_plus_seeds(points, weights, n_clusters, 0, reports_progress, random, team)
          : random.distinct_rows(points.rows(), n_clusters, weights);
  Matrix<double> centers = room_for_centers(n_clusters, points.cols());
  for (const std::size_t row : rows) append_centers(points.take({row}), centers, team);
  return centers;
}

Matrix<double> room_for_centers(std::size_t count, std::size_t cols) {
  Matrix<double> centers(0, cols);
  centers.values.reserve(count * cols);
  advise_huge_pages(centers.values.data(), count * cols * sizeof(double));
  return centers;
}

void append_centers(const Matrix<double>& more, Matrix<double>& centers, Team& team) {
  for (std::size_t row = 0; row < more.rows; ++row, ++centers.rows) {
    centers.values.insert(centers.values.end(), more.row(row), more.row(row) + more.cols);
    team.poll();
  }
}

}  // namespace covey
