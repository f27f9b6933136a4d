#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>
#include <vector>

#include "covey/kd_tree.hpp"
#include "search/pair_tiles.hpp"

using namespace covey;

namespace {

// Rounding makes duplicates and ties. A third column is constant.
Matrix<double> random_rows(std::size_t rows, std::size_t cols, bool is_rounded) {
  std::mt19937 random(static_cast<unsigned>(rows));
  std::uniform_real_distribution<double> uniform(1, 6);
  Matrix<double> points(rows, cols);
  for (std::size_t i = 0; i < points.values.size(); ++i) {
    points.values[i] = i % cols == 2 ? 4 : is_rounded ? std::round(uniform(random)) : uniform(random);
  }
  return points;
}

// Reduced distances, one pair at a time.
Matrix<double> all_pairs(const DataView& from, const DataView& to, const Metric& metric) {
  Team team({1, {}});
  const Space a(from, metric, team);
  const Space b(to, metric, team);
  Matrix<double> x(a.rows(), a.dims());
  Matrix<double> y(b.rows(), b.dims());
  a.write_coordinates({0, x.rows}, x.values.data());
  b.write_coordinates({0, y.rows}, y.values.data());
  Matrix<double> reduced(x.rows, y.rows);
  if (!a.has_norm() || a.norm() == Norm::lp) {  // Only the kernels have these bits.
    PairTiles::Scratch scratch;
    PairTiles(a, b, team).reduced({0, x.rows}, {0, y.rows}, reduced.values.data(), y.rows, scratch);
    return reduced;
  }
  for (std::size_t i = 0; i < x.rows; ++i) {
    for (std::size_t j = 0; j < y.rows; ++j) reduced(i, j) = a.reduced(x.row(i), y.row(j), x.cols);
  }
  return reduced;
}

void check_queries(const Matrix<double>& points, const Matrix<double>& queries, const Metric& metric,
                   double radius) {
  const KdTree tree(points, metric);
  const Geometry geometry(metric);
  const Matrix<double> reduced = all_pairs(queries, points, metric);
  const std::size_t k = std::min<std::size_t>(points.rows, 7);
  NearestRows nearest;
  RowLists lists{{0}, {}};
  std::vector<std::size_t> counts;
  for (std::size_t i = 0; i < queries.rows; ++i) {
    std::vector<std::pair<double, std::int32_t>> ranked;
    for (std::int32_t j = 0; j < static_cast<std::int32_t>(points.rows); ++j) {
      ranked.emplace_back(reduced(i, j), j);
      if (reduced(i, j) <= geometry.reduced_from(radius)) lists.rows.push_back(j);
    }
    counts.push_back(lists.rows.size() - lists.starts.back());
    lists.starts.push_back(lists.rows.size());
    std::sort(ranked.begin(), ranked.end());
    for (std::size_t rank = 0; rank < k; ++rank) {
      nearest.rows.values.push_back(ranked[rank].second);
      nearest.distances.values.push_back(geometry.distance_from(ranked[rank].first));
    }
  }
  CHECK(tree.nearest(queries, k).rows.values == nearest.rows.values);
  CHECK(tree.nearest(queries, k).distances.values == nearest.distances.values);
  CHECK(tree.count_within(queries, radius) == counts);
  CHECK(tree.within(queries, radius).starts == lists.starts);
  CHECK(tree.within(queries, radius).rows == lists.rows);
}

}  // namespace

TEST_CASE("a KD-tree answers as brute force does") {
  for (const bool is_rounded : {false, true}) {
    for (const std::size_t rows : {1, 33, 700}) {
      const Matrix<double> points = random_rows(rows, 4, is_rounded);
      const Matrix<double> queries = random_rows(20, 4, is_rounded);
      for (const Metric& metric : {Metric(), Metric(MetricKind::manhattan), Metric(MetricKind::chebyshev),
                                   Metric(MetricKind::minkowski, 3)}) {
        check_queries(points, queries, metric, 2);
      }
      check_queries(points, queries, MetricKind::cosine, 0.01);
      check_queries(points, queries, MetricKind::canberra, 0.4);
      check_queries(points, queries, MetricKind::hamming, 0.5);
      check_queries(random_rows(rows, 2, is_rounded), random_rows(20, 2, is_rounded), MetricKind::geo, 2e5);
    }
  }
  check_queries(random_rows(40, 2, true), random_rows(500, 2, false), {},
                1);  // enough queries to be reordered
}

TEST_CASE("a KD-tree gives distances on the Earth in metres") {
  const double places[] = {0, 179.5, 0, -179.5, 90, 0};
  const MatrixView<double> view{places, 3, 2};
  const NearestRows found = KdTree(view, MetricKind::geo).nearest(view.slice(0, 1), 3);
  CHECK(found.distances(0, 1) == doctest::Approx(111195.08));
  CHECK(found.distances(0, 2) == doctest::Approx(90 * 111195.08));
}

TEST_CASE("a KD-tree refuses what it cannot answer") {
  const Matrix<double> points = random_rows(5, 2, false);
  const KdTree tree(points);
  CHECK_THROWS_AS(tree.nearest(points, 0), std::invalid_argument);
  CHECK_THROWS_AS(tree.nearest(points, 6), std::invalid_argument);
  CHECK_THROWS_AS(tree.within(points, -1), std::invalid_argument);
  CHECK_THROWS_AS(tree.count_within(random_rows(5, 3, false), 1), std::invalid_argument);
  CHECK_THROWS_AS(KdTree(points, MetricKind::precomputed), std::invalid_argument);
  CHECK_THROWS_AS(KdTree(Matrix<double>(0, 2)), std::invalid_argument);
}

TEST_CASE("pair tiles match single distances, from dense and from sparse rows") {
  Matrix<double> dense = random_rows(45, 9, false);
  std::vector<double> values;
  std::vector<std::int32_t> columns;
  std::vector<std::int32_t> starts{0};
  for (std::size_t i = 0; i < dense.values.size(); ++i) {
    double& value = dense.values[i];
    value = i % 9 != 2 && value < 3 ? 0 : value - 4.5;
    if (value != 0) values.push_back(value);
    if (value != 0) columns.push_back(static_cast<std::int32_t>(i % 9));
    if (i % 9 == 8) starts.push_back(static_cast<std::int32_t>(values.size()));
  }
  const CsrView<double, std::int32_t> sparse{values.data(), columns.data(), starts.data(), 45, 9};
  Team team({1, {}});
  for (const Metric& metric : {Metric(), Metric(MetricKind::manhattan), Metric(MetricKind::chebyshev),
                               Metric(MetricKind::minkowski, 1.5), Metric(MetricKind::cosine)}) {
    const Matrix<double> expected = all_pairs(dense, dense, metric);
    for (const DataView& points : {DataView(dense), DataView(sparse)}) {
      const Space space(points, metric, team);
      PairTiles::Scratch scratch;
      Matrix<double> tile(11, 50);
      PairTiles(space, space, team).reduced({2, 13}, {5, 45}, tile.values.data(), tile.cols, scratch);
      double worst = 0;
      for (std::size_t i = 0; i < 11; ++i) {
        for (std::size_t j = 0; j < 40; ++j)
          worst = std::max(worst, std::abs(tile(i, j) - expected(i + 2, j + 5)));
      }
      CHECK(worst <= (points.is_sparse() ? 1e-12 : 0));
    }
  }
}
