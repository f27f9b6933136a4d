#include <doctest/doctest.h>

#include <algorithm>

#include "covey/covey.hpp"
#include "hard_points.hpp"
#include "k_distance/strategies.hpp"
#include "search/least_values.hpp"

using covey::Matrix;
using covey::MetricKind;
using std::size_t;

TEST_CASE("every k-distance strategy has the bits of brute force") {
  const std::vector<MetricKind> metrics{MetricKind::euclidean, MetricKind::manhattan, MetricKind::cosine};
  covey::Team team({});
  for (size_t turn = 0; turn < hard_points::kKinds.size() + 2; ++turn) {
    CAPTURE(turn);
    const bool is_hard = turn >= 2;
    const bool single = turn % 3 == 0;
    const Matrix<double> points =
        hard_points::make(is_hard ? hard_points::kKinds[turn - 2] : "blobs", 300, 2 + turn % 5, single);
    const hard_points::Stored stored(points, single, hard_points::Layout::fortran_order);
    const covey::Space space(stored.view(), metrics[is_hard ? 0 : turn + 1], team);
    Matrix<double> rows(points.rows, points.cols);
    space.write_coordinates({0, rows.rows}, rows.row(0));
    const size_t k = turn % 5 == 4 ? 70 : 2 + turn % 4 * 2;
    std::vector<double> expected, reduced(rows.rows);
    for (size_t i = 0; i < rows.rows; ++i) {
      for (size_t j = 0; j < rows.rows; ++j) reduced[j] = space.reduced(rows.row(i), rows.row(j), rows.cols);
      std::partial_sort(reduced.data(), reduced.data() + k, reduced.data() + rows.rows);
      expected.push_back(space.distance_from(reduced[k - 1]));
    }
    CHECK(covey::k_distance::by_tree(space, k, 1, team) == expected);
    CHECK(covey::k_distance::by_tiles(space, k, true, team) == expected);
    CHECK(covey::k_distance::by_tiles(space, k, false, team) == expected);
  }
}

TEST_CASE("a tree and all pairs find the same k-distances under a metric that is no norm") {
  covey::Team team({});
  const Matrix<double> points = hard_points::make("lattice", 300, 6, false);
  for (const covey::Metric& metric : std::vector<covey::Metric>{MetricKind::canberra,
                                                                MetricKind::braycurtis,
                                                                MetricKind::hamming,
                                                                MetricKind::jaccard,
                                                                MetricKind::dice,
                                                                MetricKind::russellrao,
                                                                MetricKind::yule,
                                                                {MetricKind::minkowski, 2.5}}) {
    const covey::Space space(points, metric, team);
    CHECK(covey::k_distance::by_tree(space, 9, 1, team) == covey::k_distance::by_tiles(space, 9, true, team));
  }
}

TEST_CASE("selection agrees with sorting, whatever the ties") {
  std::mt19937 random(1);
  for (const size_t count : {1, 7, 8, 33, 100, 1500}) {
    for (const unsigned levels : {1U, 3U, 100000U}) {
      std::vector<double> values(count);
      for (double& value : values)
        value = random() % 9 == 0 ? HUGE_VAL : static_cast<double>(random() % levels) - 1;
      std::vector<double> sorted = values;
      std::sort(sorted.begin(), sorted.end());
      for (size_t k = 1; k <= count; k += 1 + count / 20)
        CHECK(covey::kth_least(values.data(), count, k) == sorted[k - 1]);
    }
  }
}

TEST_CASE("a row is its own first neighbour, and the suggested eps leaves a remote row out") {
  const std::vector<double> line{0, 1, 2, 3, 4, 5, 6, 100};
  const covey::MatrixView<double> points{line.data(), line.size(), 1};
  CHECK(covey::k_distances(points, 1) == std::vector<double>(8, 0));
  CHECK(covey::k_distances(points, 3) == std::vector<double>{2, 1, 1, 1, 1, 1, 2, 95});
  CHECK(covey::suggest_eps(points, 2).eps == doctest::Approx(1));
  CHECK_THROWS_AS(covey::k_distances(points, 9), std::invalid_argument);
}
