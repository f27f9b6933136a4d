#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "search/flat_tree.hpp"

using namespace covey;

TEST_CASE("a flat tree holds every row once, inside tight boxes, whatever the threads") {
  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  for (const std::size_t rows : {1, 32, 33, 1000, 9000, 270000}) {
    const std::size_t cols = rows > 10000 ? 1 : 1 + rows % 7;
    for (int style = rows > 10000 ? 3 : 0; style < 4; ++style) {
      Matrix<double> points(rows, cols);
      for (double& value : points.values) {
        const double draw = normal(random);
        value = style == 0 ? 7 : style == 1 ? std::round(draw) : style == 2 ? std::exp(40 * draw) : draw;
      }
      Team one({1, {}});
      Team three({3, {}});
      const FlatTree<double> tree(points, three);
      CHECK(FlatTree<double>(points, one).order() == tree.order());
      std::vector<int> seen(rows);
      std::size_t faults = 0;
      for (std::size_t position = 0; position < rows; ++position) {
        ++seen[tree.order()[position]];
        for (std::size_t j = 0; j < cols; ++j)
          faults += tree.coordinate(position, j) != points(tree.order()[position], j);
      }
      for_each_node_upward(tree.root(), [&](TreeNode node) {
        for (std::size_t j = 0; j < cols; ++j) {
          double low = INFINITY;
          double high = -low;
          for (std::size_t position = tree.begin(node), end = tree.end(node); position < end; ++position) {
            low = std::min(low, tree.coordinate(position, j));
            high = std::max(high, tree.coordinate(position, j));
          }
          faults += low != tree.lower(node)[j] || high != tree.upper(node)[j];
        }
      });
      CHECK(faults == 0);
      CHECK(std::count(seen.begin(), seen.end(), 1) == static_cast<std::ptrdiff_t>(rows));
    }
  }
}

TEST_CASE("leaves stay compact despite an outlier and far-apart groups") {
  std::mt19937 random(2);
  std::uniform_real_distribution<double> uniform;
  Matrix<double> points(8192, 2);
  for (std::size_t i = 0; i < points.values.size(); ++i)
    points.values[i] = uniform(random) + (i / 2 % 2 == 0 ? 1e9 : 0);
  points(5, 0) = -1e100;
  Team team({1, {}});
  const FlatTree<double> tree(points, team);
  std::size_t wide = 0;
  for_each_node_upward(tree.root(), [&](TreeNode node) {
    const double side =
        std::max(tree.upper(node)[0] - tree.lower(node)[0], tree.upper(node)[1] - tree.lower(node)[1]);
    wide += node.is_leaf() && side > 0.25;  // A square leaf would have sides of 0.09.
  });
  CHECK(wide <= 4);
}

TEST_CASE("equal rows share leaves, though most rows tie in every column") {
  std::mt19937 random(3);
  Matrix<double> points(16384, 8);
  for (std::size_t i = 0; i < points.rows; ++i) points(i, random() % points.cols) = 1;
  Team team({1, {}});
  const FlatTree<double> tree(points, team);
  std::size_t mixed = 0;
  for_each_node_upward(tree.root(), [&](TreeNode node) {
    mixed += node.is_leaf() && !std::equal(tree.lower(node), tree.upper(node), tree.upper(node));
  });
  CHECK(mixed <= tree.leaves() / 10);
}
