#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "core/rows.hpp"
#include "dbscan/repeats.hpp"
#include "dbscan/strategy.hpp"
#include "search/pair_tiles.hpp"

using namespace covey;
using density::Strategy;

namespace {

using Lists = std::vector<std::vector<std::size_t>>;

Lists neighbour_lists(const DataView& points, const DbscanOptions& options) {
  Team team({1, {}});
  const Space space(points, options.metric, team);
  Lists lists(points.rows());
  Matrix<double> all(space.has_norm() ? 0 : lists.size(), lists.size());
  PairTiles::Scratch scratch;
  PairTiles(space, space, team).reduced({0, all.rows}, {0, all.rows}, all.values.data(), all.cols, scratch);
  for (std::size_t i = 0; i < lists.size(); ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      if (!(space.has_norm() ? space.is_within(i, space, j, options.eps)
                             : i == j || all(i, j) <= options.eps))
        continue;
      lists[i].push_back(j);
      if (j != i) lists[j].push_back(i);
    }
  }
  return lists;
}

// The textbook algorithm.
DbscanResult expand(const Lists& lists, const DbscanOptions& options) {
  const auto weight = [&](std::size_t i) {
    return options.sample_weight.empty() ? 1 : options.sample_weight[i];
  };
  DbscanResult result;
  std::vector<bool> is_core(lists.size());
  for (std::size_t i = 0; i < lists.size(); ++i) {
    double total = 0;
    for (const std::size_t j : lists[i]) total += weight(j);
    is_core[i] = total >= static_cast<double>(options.min_samples) && weight(i) > 0;
    if (is_core[i]) result.core_rows.push_back(static_cast<std::int64_t>(i));
  }
  result.labels.assign(lists.size(), kNoise);
  for (std::size_t seed = 0; seed < lists.size(); ++seed) {
    if (!is_core[seed] || result.labels[seed] != kNoise) continue;
    const std::int32_t label = result.labels[seed] = static_cast<std::int32_t>(result.n_clusters++);
    for (std::vector<std::size_t> stack{seed}; !stack.empty();) {
      const std::size_t i = stack.back();
      stack.pop_back();
      for (const std::size_t j : lists[i]) {
        if (result.labels[j] != kNoise) continue;
        result.labels[j] = label;
        if (is_core[j]) stack.push_back(j);
      }
    }
  }
  return result;
}

// Checks every strategy and the predictor, at a `min_samples` that makes about half the rows cores and at 2.
void check_all_ways(const DataView& points, DbscanOptions options) {
  const Lists lists = neighbour_lists(points, options);
  std::vector<std::size_t> sizes;
  for (const auto& list : lists) sizes.push_back(list.size());
  std::sort(sizes.begin(), sizes.end());
  const std::vector<Strategy> strategies{{},
                                         {false, false, {}, 0, {}},
                                         {false, true, 0, 1 << 30, {}},
                                         {false, true, 2, 4000, {}},
                                         {true, {}, {}, 4000, {}},
                                         {false, {}, {}, {}, true}};
  for (const std::size_t min_samples : {sizes[sizes.size() / 2], std::size_t{2}}) {
    options.min_samples = min_samples;
    const DbscanResult expected = expand(lists, options);
    for (std::size_t way = 0; way < strategies.size(); ++way) {
      CAPTURE(min_samples);
      CAPTURE(way);
      const DbscanResult result =
          dbscan_with(strategies[way], points, options, {1 + static_cast<int>(way % 3), {}});
      CHECK(result.core_rows == expected.core_rows);
      CHECK(result.labels == expected.labels);
      CHECK(result.n_clusters == expected.n_clusters);
    }
    std::vector<std::int32_t> core_labels(points.rows(), kNoise);
    for (const std::int64_t row : expected.core_rows) core_labels[row] = expected.labels[row];
    CHECK(DbscanPredictor(points, core_labels, options.eps, options.metric).predict(points) ==
          expected.labels);
  }
}

template <class T = double>
Matrix<T> blobs(std::size_t rows, std::size_t cols, double scale = 1, double offset = 0) {
  std::mt19937 random(static_cast<unsigned>(rows + cols));
  std::normal_distribution<double> normal;
  Matrix<double> centers(6, cols);
  for (double& value : centers.values) value = 3 * normal(random);
  Matrix<T> points(rows, cols);
  for (std::size_t i = 0; i < rows; ++i) {
    const std::size_t blob = random() % centers.rows;
    for (std::size_t j = 0; j < cols; ++j) {
      points(i, j) =
          static_cast<T>(offset + scale * (centers(blob, j) + (0.1 + 0.2 * blob) * normal(random)));
    }
  }
  return points;
}

}  // namespace

TEST_CASE("dbscan follows its definition across several blocks, sparse and dense") {
  check_all_ways(blobs(2200, 2), {0.15, 0, {}, {}});
  check_all_ways(blobs<float>(1100, 3), {2.5, 0, {}, {}});
  check_all_ways(blobs(1100, 9), {1.5, 0, {}, {}});
}

TEST_CASE("dbscan follows its definition when most rows are repeats") {
  const auto repeated = [](auto points) {
    std::mt19937 random(1);
    for (std::size_t i = 1; i < points.rows; ++i) {
      if (random() % 4 != 0) std::copy_n(points.row(random() % i), points.cols, points.row(i));
    }
    return points;
  };
  covey::Team team({});
  const Matrix<double> points = repeated(blobs(600, 5));
  REQUIRE(covey::density::Repeats::find(covey::Space(points, {}, team), {}, team));
  check_all_ways(points, {1.2, 0, {}, {}});
  check_all_ways(points, {0.02, 0, MetricKind::cosine, {}});
  check_all_ways(points, {1.0, 0, MetricKind::canberra, {}});
  check_all_ways(repeated(blobs<float>(520, 20)), {3, 0, {}, {}});
  check_all_ways(Matrix<double>(520, 4), {1, 0, {}, {}});
}

TEST_CASE("dbscan takes any number of rows") {
  for (const std::size_t rows : {1, 2, 31, 32, 33, 65}) check_all_ways(blobs(rows, 2), {1, 0, {}, {}});
}

TEST_CASE("dbscan is exact under each metric") {
  const Matrix<double> points = blobs(200, 5);
  check_all_ways(points, {1.2, 0, MetricKind::sqeuclidean, {}});
  check_all_ways(points, {2, 0, MetricKind::manhattan, {}});
  check_all_ways(points, {0.8, 0, MetricKind::chebyshev, {}});
  check_all_ways(points, {0.02, 0, MetricKind::cosine, {}});
  check_all_ways(blobs<float>(200, 20), {0.02, 0, MetricKind::cosine, {}});
  for (const double p : {0.7, 1.5, 3.0, 900.0})
    check_all_ways(blobs(100, 3), {1, 0, {MetricKind::minkowski, p}, {}});
  check_all_ways(blobs(200, 2, 0.4), {0.1, 0, MetricKind::haversine, {}});
  check_all_ways(blobs(200, 2, 1e-5, 48), {0.5, 0, MetricKind::geo, {}});
}

TEST_CASE("dbscan's boxes hide no neighbour under a metric that is no norm") {
  Matrix<double> points = blobs(260, 7);
  check_all_ways(points, {0.03, 0, MetricKind::correlation, {}});
  check_all_ways(points, {1.2, 0, MetricKind::canberra, {}});
  check_all_ways(points, {0.15, 0, MetricKind::braycurtis, {}});
  check_all_ways(points, {2, 0, {MetricKind::minkowski, 1.5}, {}});
  for (double& value : points.values) value = std::max(0.0, std::round(value));
  for (std::size_t i = 0; i < points.rows; ++i) points(i, i % 7) += 1;
  for (const MetricKind kind : {MetricKind::hamming, MetricKind::jaccard, MetricKind::dice,
                                MetricKind::rogerstanimoto, MetricKind::sokalsneath, MetricKind::yule}) {
    CAPTURE(static_cast<int>(kind));
    check_all_ways(points, {2.0 / 7, 0, kind, {}});
  }
}

TEST_CASE("dbscan is exact through the 16-bit sieve, with outliers and on a lattice") {
  Matrix<float> points = blobs<float>(300, 67, 1, 100);
  for (std::size_t i = 0; i < 12; ++i) points(25 * i, i / 4) += i < 4 ? 50 : i < 8 ? 1e4F : 1e30F;
  check_all_ways(points, {5.5, 0, {}, {}});
  points = blobs<float>(300, 17);
  for (float& value : points.values) value = std::round(value);
  check_all_ways(points, {3, 0, {}, {}});
}

TEST_CASE("dbscan calls a function of two rows at most once a pair, and far less with pivots") {
  const Matrix<double> points = blobs(500, 2);
  std::vector<double> weights(points.rows);
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] = static_cast<double>(i % 3);
  const DbscanResult expected = dbscan(points, {0.2, 6, MetricKind::manhattan, weights});
  std::vector<std::int32_t> core_labels(points.rows, kNoise);
  for (const std::int64_t row : expected.core_rows) core_labels[row] = expected.labels[row];
  std::size_t calls = 0;
  Metric metric([&](const double* a, const double* b, std::size_t) {
    ++calls;
    return std::abs(a[0] - b[0]) + std::abs(a[1] - b[1]);
  });
  for (const bool is_trusted : {false, true}) {
    metric.obeys_triangle_inequality = is_trusted;
    calls = 0;
    const DbscanResult result = dbscan(points, {0.2, 6, metric, weights});
    CHECK(calls < points.rows * (is_trusted ? 20 : points.rows / 2));
    CHECK(result.core_rows == expected.core_rows);
    CHECK(result.labels == expected.labels);
    CHECK(DbscanPredictor(points, core_labels, 0.2, metric).predict(points) == expected.labels);
  }
}

TEST_CASE("dbscan includes distances that equal eps, and only those that round to it") {
  for (const double step : {1.0, 0.1, 1e-30, 1e100}) {
    Matrix<double> points = blobs(300, 3);
    for (double& value : points.values) value = step * (std::round(value) + 1000);
    for (const MetricKind kind : {MetricKind::euclidean, MetricKind::manhattan, MetricKind::chebyshev}) {
      check_all_ways(points, {step, 0, kind, {}});
    }
  }
}

TEST_CASE("dbscan is unmoved by offsets and outliers") {
  Matrix<double> points = blobs(400, 2, 1, 1.7e9);
  check_all_ways(points, {0.3, 0, {}, {}});
  for (const double outlier : {0.0, 1e130}) {
    points(7, 1) = outlier;
    check_all_ways(points, {0.3, 0, {}, {}});
  }
}

TEST_CASE("dbscan counts weights, and never makes a weightless row a core") {
  std::vector<double> weights(1100);
  for (std::size_t i = 0; i < weights.size(); ++i) weights[i] = static_cast<double>(i * i % 7) / 2;
  for (const double eps : {0.2, 3.0}) check_all_ways(blobs(weights.size(), 2), {eps, 0, {}, weights});
}

TEST_CASE("dbscan refuses bad options") {
  const Matrix<double> points = blobs(10, 3);
  for (const DbscanOptions& options : std::vector<DbscanOptions>{{0, 5, {}, {}},
                                                                 {NAN, 5, {}, {}},
                                                                 {1, 0, {}, {}},
                                                                 {1, 5, MetricKind::geo, {}},
                                                                 {1, 5, MetricKind::custom, {}},
                                                                 {1, 5, {MetricKind::minkowski, 0}, {}},
                                                                 {1, 5, MetricKind::precomputed, {}}}) {
    CHECK_THROWS_AS(dbscan(points, options), std::invalid_argument);
  }
  CHECK_THROWS_AS(DbscanPredictor(points, std::vector<std::int32_t>(9), 1), std::invalid_argument);
  CHECK_THROWS_AS(DbscanPredictor(points, std::vector<std::int32_t>(10), 1).predict(blobs(4, 2)),
                  std::invalid_argument);
}
