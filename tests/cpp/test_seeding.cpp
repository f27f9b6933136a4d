#include <doctest/doctest.h>

#include <algorithm>
#include <numeric>

#include "core/random.hpp"
#include "covey/kmeans.hpp"
#include "hard_points.hpp"

using namespace hard_points;

namespace {

std::vector<size_t> seeds_of(const Case& data, size_t trials, int threads = 0) {
  covey::KMeansPlusPlusOptions options;
  options.n_clusters = data.shape.centers;
  options.n_local_trials = trials;
  options.random_state = 7;
  options.sample_weight = data.weights;
  return covey::kmeans_plusplus(data.view, options, {threads, {}});
}

// Each row's weighted squared distance to its nearest seed, once `seed` is one.
std::vector<double> with_seed(const Case& data, std::vector<double> shares, size_t seed) {
  for (size_t i = 0; i < shares.size(); ++i) {
    const double square = squared(data.points.row(i), data.points.row(seed), data.shape.cols);
    shares[i] = std::min(shares[i], data.weight(i) * square);
  }
  return shares;
}

double sum(const std::vector<double>& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

size_t drawn_row(std::vector<double> shares, double draw) {
  std::partial_sum(shares.begin(), shares.end(), shares.begin());
  return std::lower_bound(shares.begin(), shares.end(), draw * shares.back()) - shares.begin();
}

// Two candidates often tie, so this replays the draws and accepts any candidate that is best within rounding.
size_t count_wrong_seeds(const Case& data, const std::vector<size_t>& seeds, size_t trials) {
  covey::Random random(7);
  std::vector<double> shares(data.shape.rows);
  for (size_t i = 0; i < shares.size(); ++i) shares[i] = data.weight(i);
  size_t wrong = seeds[0] == drawn_row(shares, random.uniform(1)[0]) ? 0 : 1;
  shares =
      with_seed(data, std::vector<double>(shares.size(), std::numeric_limits<double>::infinity()), seeds[0]);
  for (size_t step = 1; step < seeds.size() && sum(shares) > 0; ++step) {
    bool is_candidate = false;
    double least = sum(shares);
    for (const double draw : random.uniform(trials)) {
      const size_t candidate = drawn_row(shares, draw);
      is_candidate = is_candidate || candidate == seeds[step];
      least = std::min(least, sum(with_seed(data, shares, candidate)));
    }
    shares = with_seed(data, shares, seeds[step]);
    if (!is_candidate || sum(shares) > least * (1 + 1e-9)) ++wrong;
  }
  return wrong;
}

}  // namespace

TEST_CASE("k-means++ picks the best of the rows that naive sampling draws") {
  const std::vector<Shape> shapes = {{1, 2, 1},     {12, 1, 12},  {9000, 2, 10}, {700, 3, 60},
                                     {500, 16, 30}, {333, 35, 9}, {300, 300, 8}};
  for_each_case(shapes, kKinds, [](const Case& data) {
    const std::vector<size_t> seeds = seeds_of(data, 0);
    REQUIRE(seeds.size() == data.shape.centers);
    CHECK(count_wrong_seeds(data, seeds, 2 + static_cast<size_t>(std::log(seeds.size()))) == 0);
    CHECK(std::all_of(seeds.begin(), seeds.end(), [&](size_t row) { return data.weight(row) > 0; }));
  });
}

TEST_CASE("k-means++ takes any number of trials") {
  for_each_case({{300, 5, 8}}, {"blobs", "lattice", "outliers"}, [](const Case& data) {
    for (const size_t trials : {1, 10, 23})
      CHECK(count_wrong_seeds(data, seeds_of(data, trials), trials) == 0);
  });
}

TEST_CASE("k-means++ picks the same rows for any thread count") {
  for_each_case({{40000, 3, 20}}, {"blobs", "lattice"},
                [](const Case& data) { CHECK(seeds_of(data, 0, 1) == seeds_of(data, 0, 5)); });
}
