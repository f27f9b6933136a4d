#include <doctest/doctest.h>

#include <algorithm>
#include <map>

#include "covey/covey.hpp"
#include "hard_points.hpp"
#include "search/space.hpp"
#include "silhouette/strategies.hpp"

namespace {

using covey::Matrix;
using covey::MetricKind;
using covey::silhouette::Strategy;
using std::size_t;
using Labels = std::vector<std::int32_t>;

std::vector<double> naive(const Matrix<double>& points, const Labels& labels, const covey::Metric& metric) {
  covey::Team team({});
  const covey::Space space(points, metric, team);
  Matrix<double> rows(points.rows, space.dims());
  space.write_coordinates({0, points.rows}, rows.row(0));
  std::map<std::int32_t, std::vector<size_t>> clusters;
  for (size_t i = 0; i < rows.rows; ++i) clusters[labels[i]].push_back(i);
  std::vector<double> values(rows.rows);
  for (size_t i = 0; i < rows.rows; ++i) {
    if (clusters[labels[i]].size() == 1) continue;
    double own = 0, nearest = HUGE_VAL;
    for (const auto& [label, members] : clusters) {
      double sum = 0;
      for (const size_t j : members)
        sum += space.distance_from(space.reduced(rows.row(i), rows.row(j), rows.cols));
      if (label == labels[i]) own = sum / static_cast<double>(members.size() - 1);
      if (label != labels[i]) nearest = std::min(nearest, sum / static_cast<double>(members.size()));
    }
    if (own != nearest) values[i] = (nearest - own) / std::max(own, nearest);
  }
  return values;
}

// Slabs of unequal size along the first column, so that centroids rule clusters out. Row 0 is alone.
Labels slabs(const Matrix<double>& points, size_t count) {
  Labels labels(points.rows);
  for (size_t i = 0; i < points.rows; ++i) {
    size_t rank = 0;
    for (size_t j = 0; j < points.rows; ++j) rank += points(j, 0) < points(i, 0) ? 1U : 0U;
    labels[i] = static_cast<std::int32_t>(rank * rank * count / (points.rows * points.rows)) * 1000 - 1;
  }
  labels[0] = 7;
  return labels;
}

void check_strategies(const Matrix<double>& points, bool single, size_t count, const covey::Metric& metric) {
  const hard_points::Stored stored(points, single, hard_points::Layout::gaps);
  const Labels labels = slabs(points, count);
  const std::vector<double> expected = naive(points, labels, metric);
  for (const std::optional<Strategy> strategy : std::initializer_list<std::optional<Strategy>>{
           std::nullopt, Strategy::near_clusters, Strategy::each_pair, Strategy::expanded_squares,
           Strategy::each_tile, Strategy::whole_rows}) {
    if (strategy == Strategy::expanded_squares && (metric.kind != MetricKind::euclidean || points.cols < 16))
      continue;
    CAPTURE(strategy ? static_cast<int>(*strategy) : -1);
    const auto values = covey::silhouette::samples(stored.view(), labels, metric, {}, strategy);
    CHECK(std::equal(values.begin(), values.end(), expected.begin(), expected.end(),
                     [](double a, double b) { return std::abs(a - b) < 1e-11; }));
  }
}

}  // namespace

TEST_CASE("every silhouette strategy equals brute force on hard data") {
  size_t turn = 0;
  for (const std::string& kind : hard_points::kKinds) {
    CAPTURE(kind);
    for (const MetricKind metric : {MetricKind::euclidean, MetricKind::sqeuclidean}) {
      const bool single = ++turn % 3 == 0;
      const size_t rows = metric == MetricKind::euclidean ? 290 : 70;
      check_strategies(hard_points::make(kind, rows, 1 + turn % 7, single), single, 2 + turn * turn % 40,
                       metric);
    }
  }
}

TEST_CASE("every silhouette strategy equals brute force on long rows") {
  size_t turn = 0;
  for (const std::string& kind : hard_points::kKinds) {
    CAPTURE(kind);
    const bool single = ++turn % 3 == 0;
    check_strategies(hard_points::make(kind, 160, 96 + turn, single), single, 3, MetricKind::euclidean);
  }
}

TEST_CASE("every silhouette strategy equals brute force over blocks of several tiles") {
  for (const size_t cols : {5, 17})
    check_strategies(hard_points::make("islands", 900, cols, false), false, 11, MetricKind::euclidean);
}

TEST_CASE("every silhouette strategy equals brute force under each metric") {
  const Matrix<double> points = hard_points::make("blobs", 270, 2, false);
  for (const MetricKind kind : {MetricKind::manhattan, MetricKind::chebyshev, MetricKind::minkowski,
                                MetricKind::cosine, MetricKind::haversine, MetricKind::geo}) {
    CAPTURE(static_cast<int>(kind));
    check_strategies(points, false, 9, {kind, 3});
  }
}

TEST_CASE("the silhouette has the same bits for any number of threads") {
  for (const size_t cols : {3, 16}) {
    const Matrix<double> points = hard_points::make("blobs", 1100, cols, false);
    const Labels labels = slabs(points, 6);
    for (const Strategy strategy :
         {Strategy::near_clusters, Strategy::each_pair, Strategy::expanded_squares, Strategy::each_tile}) {
      if (strategy == Strategy::expanded_squares && cols < 16) continue;
      CHECK(covey::silhouette::samples(points, labels, {}, {1, {}}, strategy) ==
            covey::silhouette::samples(points, labels, {}, {3, {}}, strategy));
    }
  }
}

TEST_CASE("the silhouette score is the mean, and needs a label for each row and two clusters") {
  const std::vector<double> line{0, 1, 4, 6};
  const covey::MatrixView<double> points{line.data(), 4, 1};
  CHECK(covey::silhouette_score(points, Labels{0, 0, 1, 1}) ==
        doctest::Approx((4.0 / 5 + 3.0 / 4 + 1.5 / 3.5 + 3.5 / 5.5) / 4));
  for (const Labels& labels : {Labels{0, 0, 1}, Labels{1, 1, 1, 1}, Labels{0, 1, 2, 3}})
    CHECK_THROWS_AS(covey::silhouette_score(points, labels), std::invalid_argument);
}
