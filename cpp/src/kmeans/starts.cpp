#include "kmeans/starts.hpp"

#include "core/checks.hpp"
#include "kmeans/seeding.hpp"
#include "search/directions.hpp"

namespace covey {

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

std::optional<Matrix<double>> given_start(const KMeansOptions& options, const Points& points) {
  if (options.initial_centers.rows() > 0)
    return given_start(options.initial_centers, points, options.n_clusters);
  if (options.make_initial_centers)
    return given_start(options.make_initial_centers(), points, options.n_clusters);
  return std::nullopt;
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
