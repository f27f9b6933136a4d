// The expected values are NumPy's.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "core/random.hpp"

using covey::Random;

TEST_CASE("uniform draws are those of RandomState(seed).random_sample") {
  CHECK(Random(42).uniform(3) ==
        std::vector<double>{0x1.7f8771e5f51ecp-2, 0x1.e6c4068bbd654p-1, 0x1.76c7e8f1e6751p-1});
}

TEST_CASE("the words are the standard twister's, in runs of any length") {
  for (const std::uint32_t seed : {0U, 5489U, 0xFFFFFFFFU}) {
    Random random(seed);
    std::mt19937 standard(seed);
    for (const std::size_t count : {0, 1, 622, 1, 1, 623, 624, 5000, 3}) {
      std::vector<std::uint32_t> words(count);
      std::vector<std::uint32_t> wanted(count);
      random.words(words.data(), count);
      for (std::uint32_t& word : wanted) word = static_cast<std::uint32_t>(standard());
      CHECK(words == wanted);
    }
  }
}

TEST_CASE("distinct rows are those of RandomState(seed).choice, and use as many draws") {
  const std::vector<double> weights = {5, 0, 1, 1, 20, 2, 0, 1};
  Random random(3);
  CHECK(random.distinct_rows(8, 5, covey::Weights(weights, 8)) == std::vector<std::size_t>{4, 5, 0, 3, 2});
  CHECK(random.uniform(1)[0] == 0x1.d3cc16ba018ccp-2);
}

TEST_CASE("distinct rows can be all those of positive weight, however skewed the weights") {
  std::vector<double> weights(1500);
  std::vector<std::size_t> positive;
  for (std::size_t row = 300; row < 1200; row += 3) {
    weights[row] = std::ldexp(1.0, -static_cast<int>(row % 1070));
    positive.push_back(row);
  }
  std::vector<std::size_t> rows =
      Random(0).distinct_rows(1500, positive.size(), covey::Weights(weights, 1500));
  std::sort(rows.begin(), rows.end());
  CHECK(rows == positive);
}

TEST_CASE("a shared state continues its owner's stream") {
  const std::vector<double> wanted = Random(1).uniform(3);
  Random owner(1);
  CHECK(owner.uniform(1)[0] == wanted[0]);
  CHECK(Random(owner.share()).uniform(1)[0] == wanted[1]);
  CHECK(owner.uniform(1)[0] == wanted[2]);
}
