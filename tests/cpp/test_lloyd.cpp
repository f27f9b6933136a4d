#include <doctest/doctest.h>

#include <algorithm>
#include <stdexcept>

#include "covey/kmeans.hpp"
#include "hard_points.hpp"

using namespace hard_points;

namespace {

covey::KMeansResult run(const Case& data, size_t rounds, int threads = 0) {
  const Matrix<double> start = spaced_rows(data.points, data.shape.centers);
  covey::KMeansOptions options;
  options.n_clusters = start.rows;
  options.initial_centers = start;
  options.max_iter = rounds;
  options.tol = 0;
  options.sample_weight = data.weights;
  return covey::kmeans(data.view, options, {threads, {}});
}

struct Means {
  Matrix<double> values;
  Matrix<double> magnitudes;  // the mean absolute values, which rounding errors are relative to
  bool has_empty_cluster;
};

Means means_of(const Case& data, const std::vector<std::int32_t>& labels) {
  const Matrix<double> zeros(data.shape.centers, data.shape.cols);
  Means means{zeros, zeros, false};
  std::vector<double> totals(zeros.rows);
  for (size_t i = 0; i < labels.size(); ++i) totals[labels[i]] += data.weight(i);
  means.has_empty_cluster = std::count(totals.begin(), totals.end(), 0.0) > 0;
  for (size_t i = 0; i < labels.size(); ++i) {
    for (size_t j = 0; j < zeros.cols && data.weight(i) > 0; ++j) {
      const double part = data.points(i, j) * (data.weight(i) / totals[labels[i]]);
      means.values(labels[i], j) += part;
      means.magnitudes(labels[i], j) += std::abs(part);
    }
  }
  return means;
}

size_t count_wrong_centers(const Matrix<double>& centers, const Means& means, bool single) {
  size_t wrong = 0;
  for (size_t c = 0; c < centers.rows; ++c) {
    const double size = *std::max_element(means.magnitudes.row(c), means.magnitudes.row(c) + centers.cols);
    const double error = std::sqrt(squared(centers.row(c), means.values.row(c), centers.cols));
    if (!(error <= size * (single ? 1e-6 : 1e-11))) ++wrong;
  }
  return wrong;
}

// One group of centres and several, in few columns and many, in one block of rows and several.
const std::vector<Shape> kShapes = {{9, 1, 9},      {400, 1, 5},   {5000, 2, 20},  {1500, 3, 450},
                                    {2500, 3, 33},  {900, 8, 3},   {900, 17, 160}, {50, 4, 1},
                                    {450, 70, 100}, {200, 400, 70}};

}  // namespace

// Rounding in a mean can tip a tie, so on tied data each round is checked from the centres that it was given.
TEST_CASE("each round of Lloyd's algorithm labels exactly and moves centres to their means") {
  size_t rounds_followed = 0;
  for_each_case(kShapes, kKinds, [&](const Case& data) {
    const size_t rounds = 2 + data.kind.size() % 7;
    const covey::KMeansResult result = run(data, rounds);
    const Nearest wanted = brute_force(data, result.centers);
    CHECK(result.labels == wanted.labels);
    CHECK(is_close(result.inertia, wanted.inertia));
    const Means means = means_of(data, wanted.labels);
    // Rounds go on from float64 centres, which a float32 result does not show.
    if (data.single || means.has_empty_cluster) return;
    CHECK(count_wrong_centers(run(data, rounds + 1).centers, means, false) == 0);
    ++rounds_followed;
  });
  CHECK(rounds_followed > 30);
}

TEST_CASE("a whole run follows naive Lloyd") {
  size_t runs_followed = 0;
  for_each_case(kShapes, {"blobs", "uniform"}, [&](const Case& data) {
    constexpr size_t kRounds = 12;
    Means means{spaced_rows(data.points, data.shape.centers), {}, false};
    for (size_t round = 0; round < kRounds; ++round) {
      means = means_of(data, brute_force(data, means.values).labels);
      if (means.has_empty_cluster) return;
    }
    CHECK(count_wrong_centers(run(data, kRounds).centers, means, data.single) == 0);
    ++runs_followed;
  });
  CHECK(runs_followed > 10);
}

TEST_CASE("k-means gives the same bits for any thread count") {
  for_each_case({{30000, 2, 12}, {6000, 24, 130}}, {"blobs", "outliers", "lattice"}, [](const Case& data) {
    const covey::KMeansResult alone = run(data, 6, 1);
    const covey::KMeansResult shared = run(data, 6, 5);
    CHECK(shared.centers.values == alone.centers.values);
    CHECK(shared.labels == alone.labels);
    CHECK(shared.inertia == alone.inertia);
  });
}

TEST_CASE("an empty cluster takes the row that is farthest from its centre") {
  const std::vector<double> values = {0, 1, 2, 10, 11, 30};
  const std::vector<double> start = {1, 11, -1000};
  std::vector<double> weights(6, 1.0);
  covey::KMeansOptions options;
  options.n_clusters = 3;
  options.initial_centers = covey::MatrixView<double>{start.data(), 3, 1};
  options.max_iter = 1;
  options.sample_weight = weights;
  const covey::MatrixView<double> points{values.data(), 6, 1};
  CHECK(covey::kmeans(points, options).centers.values == std::vector<double>{1, 10.5, 30});
  weights = {1, 1, 0, 0, 1, 0};  // A row of weight 0 is never taken.
  CHECK(covey::kmeans(points, options).centers.values == std::vector<double>{1, 11, 0});
}

TEST_CASE("k-means stops early with fewer distinct rows than clusters") {
  covey::KMeansOptions options;
  options.n_clusters = 50;
  options.tol = 0;
  const covey::KMeansResult result = covey::kmeans(make("duplicates", 4000, 3, false), options);
  CHECK(result.n_occupied == 40);
  CHECK(result.n_iter < 10);
  CHECK(result.inertia < 1e-18);
}

TEST_CASE("k-means refuses options out of range") {
  const Matrix<double> points = make("blobs", 10, 2, false);
  const Matrix<double> narrow(8, 1);
  std::vector<covey::KMeansOptions> bad(6);
  bad[0].n_clusters = 0;
  bad[1].n_clusters = 11;
  bad[2].max_iter = 0;
  bad[3].tol = -1;
  bad[4].tol = std::numeric_limits<double>::quiet_NaN();
  bad[5].initial_centers = narrow;
  for (const auto& options : bad) CHECK_THROWS_AS(covey::kmeans(points, options), std::invalid_argument);
}
