// Cosine, sparse, bisecting and refined k-means against naive versions.
#include <doctest/doctest.h>

#include <iterator>
#include <numeric>
#include <set>
#include <stdexcept>

#include "covey/bisecting_kmeans.hpp"
#include "sparse_points.hpp"

using namespace hard_points;
using covey::CenterMetric;

namespace {

constexpr size_t kRounds = 6;

// Rounding would decide between the near ties of the other kinds.
const std::vector<std::string> kUntiedKinds = {"blobs", "uniform", "tiny", "huge"};
const std::vector<Shape> kShapes = {{300, 3, 2}, {400, 17, 7}, {250, 66, 34}};

// The case as the metric sees it.
Case under(CenterMetric metric, Case data) {
  if (metric == CenterMetric::cosine) data.points = unit_rows(data.points);
  return data;
}

double inertia_under(CenterMetric metric, double squares) {
  return metric == CenterMetric::cosine ? squares / 2 : squares;
}

// False if a cluster falls empty.
bool naive_lloyd(const Case& data, CenterMetric metric, Matrix<double>& centers) {
  for (size_t round = 0; round < kRounds; ++round) {
    const std::vector<std::int32_t> labels = brute_force(data, centers).labels;
    std::vector<double> totals(centers.rows);
    for (size_t i = 0; i < labels.size(); ++i) totals[labels[i]] += data.weight(i);
    if (std::count(totals.begin(), totals.end(), 0.0) > 0) return false;
    centers = Matrix<double>(centers.rows, centers.cols);
    for (size_t i = 0; i < labels.size(); ++i) {
      for (size_t j = 0; j < centers.cols; ++j)
        centers(labels[i], j) += data.points(i, j) * data.weight(i) / totals[labels[i]];
    }
    if (metric == CenterMetric::cosine) centers = unit_rows(centers);
  }
  return true;
}

Matrix<double> rows_of(const Matrix<double>& points, const std::vector<size_t>& rows) {
  Matrix<double> taken(rows.size(), points.cols);
  for (size_t i = 0; i < rows.size(); ++i) std::copy_n(points.row(rows[i]), points.cols, taken.row(i));
  return taken;
}

template <class Options>
Options options_for(const Case& data, CenterMetric metric = CenterMetric::euclidean) {
  Options options;
  options.n_clusters = data.shape.centers;
  options.max_iter = kRounds;
  options.tol = 0;
  options.metric = metric;
  options.sample_weight = data.weights;
  return options;
}

// Calls `check(Case, metric)` for dense and sparse rows under both metrics.
template <class Check>
void for_each_form(const std::vector<Shape>& shapes, const std::vector<std::string>& kinds,
                   const Check& check) {
  for (const CenterMetric metric : {CenterMetric::euclidean, CenterMetric::cosine}) {
    const auto check_one = [&](const Case& data) {
      INFO("cosine: ", metric == CenterMetric::cosine, ", sparse: ", data.view.is_sparse());
      check(data, metric);
    };
    for_each_case(shapes, kinds, check_one);
    for_each_sparse_case(shapes, kinds, metric == CenterMetric::euclidean, check_one);
  }
}

// The first and the last weighted row of a cluster.
template <class Rows>
Matrix<double> outer_rows(const Case& data, const Rows& rows) {
  std::vector<size_t> weighted;
  std::copy_if(rows.begin(), rows.end(), std::back_inserter(weighted),
               [&](size_t row) { return data.weight(row) > 0; });
  return rows_of(data.points, {weighted.front(), weighted.back()});
}

// The labels, or none if a split leaves a side empty.
std::vector<std::int32_t> naive_bisecting(const Case& data, CenterMetric metric, bool by_weight) {
  std::vector<std::vector<size_t>> leaves(1, std::vector<size_t>(data.shape.rows));
  std::iota(leaves[0].begin(), leaves[0].end(), 0);
  std::vector<double> scores(1);
  while (leaves.size() < data.shape.centers) {
    const auto chosen = std::max_element(scores.begin(), scores.end()) - scores.begin();
    const std::vector<size_t> rows = leaves[chosen];
    Case part{data.kind, data.shape, data.single, rows_of(data.points, rows), {}, {}};
    for (const size_t row : rows) part.weights.push_back(data.weight(row));
    Matrix<double> centers = outer_rows(data, rows);
    if (!naive_lloyd(part, metric, centers)) return {};
    const Nearest sides = brute_force(part, centers);
    leaves[chosen].clear();
    leaves.emplace(leaves.begin() + chosen);
    scores[chosen] = 0;
    scores.insert(scores.begin() + chosen, 0);
    for (size_t i = 0; i < rows.size(); ++i) {
      leaves[chosen + sides.labels[i]].push_back(rows[i]);
      scores[chosen + sides.labels[i]] += part.weight(i) * (by_weight ? 1 : sides.squares[i]);
    }
  }
  std::vector<std::int32_t> labels(data.shape.rows);
  for (size_t leaf = 0; leaf < leaves.size(); ++leaf) {
    for (const size_t row : leaves[leaf]) labels[row] = static_cast<std::int32_t>(leaf);
  }
  return labels;
}

}  // namespace

TEST_CASE("k-means follows naive Lloyd under both metrics, for dense and sparse rows") {
  size_t followed = 0;
  for_each_form(kShapes, kUntiedKinds, [&](const Case& data, CenterMetric metric) {
    const Case seen = under(metric, data);
    const Matrix<double> start = spaced_rows(data.points, data.shape.centers);
    auto options = options_for<covey::KMeansOptions>(data, metric);
    options.initial_centers = start;
    const covey::KMeansResult result = covey::kmeans(data.view, options);
    CHECK(covey::nearest_centers(data.view, {result.centers, metric}) == result.labels);
    Matrix<double> centers = spaced_rows(seen.points, start.rows);
    if (!naive_lloyd(seen, metric, centers)) return;
    const Nearest wanted = brute_force(seen, centers);
    CHECK(result.labels == wanted.labels);
    CHECK(is_close(result.inertia, inertia_under(metric, wanted.inertia), data.single ? 1e-6 : 1e-10));
    ++followed;
  });
  CHECK(followed > 30);
}

TEST_CASE("sparse queries stay accurate where expanded squares cancel") {
  const auto check = [](const Case& data) {
    Matrix<double> centers = spaced_rows(data.points, data.shape.centers);
    for (size_t c = 0; c < centers.rows; c += 2) centers(c, 1 + c) += centers(c, 0) * 1e-10;
    const Nearest wanted = brute_force(data, centers);
    CHECK(covey::nearest_centers(data.view, centers) == wanted.labels);
    CHECK(is_close(covey::inertia(data.view, centers, data.weights), wanted.inertia, 1e-9));
    Matrix<double> distances(data.shape.rows, centers.rows);
    covey::center_distances(data.view, centers, distances.values.data());
    size_t wrong = 0;
    for (size_t i = 0; i < distances.values.size(); ++i) {
      const double square =
          squared(data.points.row(i / centers.rows), centers.row(i % centers.rows), centers.cols);
      wrong += is_close(distances.values[i], std::sqrt(square), 1e-9) ? 0 : 1;
    }
    CHECK(wrong == 0);
  };
  for_each_sparse_case({{200, 8, 5}, {90, 60, 20}}, kKinds, true, check);
}

TEST_CASE("bisecting follows a naive version") {
  size_t followed = 0;
  const auto check = [&](const Case& data, CenterMetric metric) {
    const bool by_weight = data.kind.size() > 4;
    auto options = options_for<covey::BisectingKMeansOptions>(data, metric);
    options.make_initial_centers = [&](covey::Span<size_t> rows) { return outer_rows(data, rows); };
    if (by_weight) options.bisecting_strategy = covey::BisectingStrategy::largest_cluster;
    const std::vector<std::int32_t> wanted = naive_bisecting(under(metric, data), metric, by_weight);
    if (wanted.empty()) return;
    CHECK(covey::bisecting_kmeans(data.view, options).labels == wanted);
    ++followed;
  };
  for_each_form({{300, 3, 2}, {400, 17, 7}, {250, 66, 12}}, kUntiedKinds, check);
  CHECK(followed > 30);
}

TEST_CASE("bisecting fills a cluster for each distinct row, and predicts its own labels") {
  const auto check = [](const Case& data) {
    std::set<std::vector<double>> distinct;
    for (size_t i = 0; i < data.shape.rows; ++i) {
      if (data.weight(i) > 0) distinct.emplace(data.points.row(i), data.points.row(i) + data.shape.cols);
    }
    const auto result = covey::bisecting_kmeans(data.view, options_for<covey::BisectingKMeansOptions>(data));
    CHECK(result.n_occupied == std::min(distinct.size(), data.shape.centers));
    CHECK(std::set(result.labels.begin(), result.labels.end()).size() == result.n_occupied);
    CHECK(covey::bisecting_predict(data.view, result.split_centers, result.split_children) == result.labels);
    double inertia = 0;
    for (size_t i = 0; i < data.shape.rows; ++i) {
      inertia +=
          data.weight(i) * squared(data.points.row(i), result.centers.row(result.labels[i]), data.shape.cols);
    }
    CHECK(is_close(result.inertia, inertia, 1e-9));
  };
  const std::vector<Shape> shapes = {{20, 2, 1}, {120, 1, 45}, {300, 2, 25}, {100, 9, 40}};
  for_each_case(shapes, kKinds, check);
  for_each_sparse_case(shapes, kKinds, true, check);
}

TEST_CASE("a malformed hierarchy is refused") {
  const Matrix<double> centers(4, 1);
  for (const std::vector<std::int32_t>& children :
       {std::vector{1, -3, 0, -2}, {1, -3, 1, -2}, {2, -3, -1, -2}, {1, -4, -1, -2}, {-1, -2}}) {
    CHECK_THROWS_AS(covey::bisecting_predict(centers, centers, children), std::invalid_argument);
  }
}

TEST_CASE("refining never ends worse, and its labels belong to its centres") {
  size_t improved = 0;
  const auto check = [&](const Case& data, CenterMetric metric) {
    auto options = options_for<covey::KMeansOptions>(data, metric);
    const double plain = covey::kmeans(data.view, options).inertia;
    options.refine = true;
    const covey::KMeansResult result = covey::kmeans(data.view, options);
    const covey::Centers centers(result.centers, metric);
    CHECK(result.centers.rows == data.shape.centers);
    CHECK(result.inertia <= plain);
    CHECK(result.labels == covey::nearest_centers(data.view, centers));
    CHECK(is_close(result.inertia, covey::inertia(data.view, centers, data.weights), 1e-9));
    improved += result.inertia < 0.99 * plain ? 1 : 0;
  };
  for_each_form({{9, 2, 1}, {9, 3, 6}, {150, 5, 12}}, {"blobs", "offset", "outliers", "duplicates"}, check);
  CHECK(improved > 5);
}
