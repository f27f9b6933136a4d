#include <doctest/doctest.h>

#include <cmath>
#include <functional>
#include <numeric>
#include <random>

#include "birch/feed.hpp"
#include "birch/tree.hpp"
#include "covey/covey.hpp"
#include "naive_cf_tree.hpp"

namespace covey::test {
namespace {

using std::size_t;

enum class Kind { blobs, grid, offset, outliers, tiny, huge, sorted, count };

struct Case {
  Matrix<double> rows;
  std::vector<double> weights;
  CfTreeOptions options;
};

Case make_case(unsigned seed, size_t rows, size_t cols, size_t fan_out) {
  std::mt19937 engine(seed);
  const auto uniform = [&] { return static_cast<double>(engine()) / 0x1p32; };
  const auto kind = static_cast<Kind>(seed % static_cast<unsigned>(Kind::count));
  const double scale = kind == Kind::tiny ? 1e-100 : kind == Kind::huge ? 1e100 : 1;
  Case made{{rows, cols}, {}, {}};
  for (size_t i = 0; i < rows; ++i) {
    const double blob = static_cast<double>(engine() % 3);
    for (size_t j = 0; j < cols; ++j) {
      double& x = made.rows(i, j) = (blob + uniform()) * scale;
      if (kind == Kind::grid) x = 0.1 * static_cast<double>(engine() % (cols < 4 ? 30 : 4));  // near ties
      if (kind == Kind::offset) x += 1.7e9;
      if (kind == Kind::outliers && i % 50 == 0) x *= i % 100 == 0 ? 1e60 : 1e8;
      if (kind == Kind::sorted && j == 0) x = 0.02 * static_cast<double>(i);
    }
    if (seed % 3 == 1) made.weights.push_back(i % 7 == 0 ? 0 : 4 * uniform());
  }
  const double per_column =
      (kind == Kind::grid ? 0.07 : 0.22) * (cols < 4 ? 0.1 * static_cast<double>(cols) : 1);
  made.options = {per_column * std::sqrt(static_cast<double>(cols)) * scale, fan_out, 0};
  return made;
}

void insert(CfTree& tree, const Case& given, size_t begin, size_t end) {
  const Span<double> weights =
      given.weights.empty() ? Span<double>() : Span<double>(given.weights.data() + begin, end - begin);
  tree.insert(given.rows.view().slice(begin, end), weights);
}

void insert(cf::Tree& tree, const Case& given, size_t begin, size_t end) {
  Team team({});
  tree.begin_batch();
  cf::feed({given.rows.view().slice(begin, end), given.weights.empty() ? nullptr : &given.weights[begin]},
           tree.layout().padded_cols, [&](const simd::CfRows& rows) { tree.insert(rows, SIZE_MAX, team); });
}

CfTree grow(const Case& given) {
  CfTree tree(given.rows.cols, given.options);
  insert(tree, given, 0, given.rows.rows);
  return tree;
}

bool same(const Subclusters& a, const Subclusters& b) {
  return a.centers.values == b.centers.values && a.weights == b.weights && a.scatters == b.scatters;
}

bool same(const CfTreeState& a, const CfTreeState& b) {
  return a.options.threshold == b.options.threshold && a.node_sizes == b.node_sizes &&
         a.means.values == b.means.values && a.weights == b.weights && a.scatters == b.scatters &&
         a.leaf_order == b.leaf_order;
}

// The weight, the weighted sum of all values and the weighted sum of their squares.
std::vector<double> moments(const Matrix<double>& means, const std::vector<double>& weights,
                            const std::vector<double>& scatters = {}) {
  std::vector<double> sums{0, 0, std::accumulate(scatters.begin(), scatters.end(), 0.0)};
  for (size_t i = 0; i < means.rows; ++i) {
    const double weight = weights.empty() ? 1 : weights[i];
    sums[0] += weight;
    for (size_t j = 0; j < means.cols; ++j) {
      sums[1] += weight * means(i, j);
      sums[2] += weight * means(i, j) * means(i, j);
    }
  }
  return sums;
}

bool close(double a, double b) { return std::abs(a - b) <= 1e-11 * std::abs(b); }

void check_invariants(const CfTree& tree, const Case& given) {
  const Subclusters leaves = tree.subclusters();
  const std::vector<double> kept = moments(leaves.centers, leaves.weights, leaves.scatters);
  const std::vector<double> put_in = moments(given.rows, given.weights);
  CHECK(std::equal(kept.begin(), kept.end(), put_in.begin(), close));
  bool within_radius = true;
  for (size_t i = 0; i < tree.size(); ++i) {
    within_radius &= leaves.scatters[i] <= tree.threshold() * tree.threshold() * leaves.weights[i];
  }
  CHECK(within_radius);

  // Loading checks the fan-out, and that the leaves make up the last level.
  const CfTreeState state = tree.state();
  CHECK(CfTree(state).size() == tree.size());
  bool adds_up = true;
  for (size_t node = 1, entry = state.node_sizes[0]; node < state.node_sizes.size(); ++node) {
    double weight = 0;
    double sum = 0;
    for (const size_t end = entry + state.node_sizes[node]; entry < end; ++entry) {
      weight += state.weights[entry];
      sum += state.weights[entry] * state.means(entry, 0);
    }
    adds_up &= close(state.weights[node - 1], weight) && close(state.means(node - 1, 0), sum / weight);
  }
  CHECK(adds_up);
}

// Calls `body(case)` for every kind of data with few and many columns, in shallow and deep trees.
void for_each_case(size_t rows, const std::function<void(const Case&)>& body) {
  constexpr size_t kCols[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 16, 21, 32, 70};
  constexpr size_t kFanOuts[] = {3, 50, 7, 16, 70};
  for (unsigned seed = 0; seed < 39; ++seed) {
    CAPTURE(seed);
    body(make_case(seed, rows, kCols[seed % 13], kFanOuts[seed % 5]));
  }
  for (unsigned seed = 0; seed < static_cast<unsigned>(Kind::count); ++seed) {
    CAPTURE(seed);
    body(make_case(seed, rows / 2, 33, 9));  // Screens pick the seeds of a split.
  }
  body(make_case(0, rows / 4, 2, 2));
}

TEST_CASE("CF-tree: each search gives the naive tree, bit for bit") {
  for_each_case(400, [](const Case& given) {
    const Subclusters expected = NaiveCfTree(given.options, given.rows, given.weights).subclusters();
    for (const cf::Search search : {cf::fastest_search(given.rows.cols), cf::Search::screen}) {
      cf::Tree tree(given.rows.cols, given.options.branching_factor, given.options.threshold, search);
      insert(tree, given, 0, given.rows.rows);
      CHECK(same(tree.subclusters(), expected));
    }
  });
}

TEST_CASE("CF-tree: features add up and stay within the threshold, with or without a limit") {
  for_each_case(300, [](Case given) {
    const CfTree unlimited = grow(given);
    check_invariants(unlimited, given);
    for (const size_t limit : {size_t{1}, unlimited.size() / 2}) {
      given.options.max_subclusters = limit;
      const CfTree tree = grow(given);
      check_invariants(tree, given);
      CHECK(tree.size() <= limit);
      CHECK(tree.threshold() > unlimited.threshold());
    }
  });
}

TEST_CASE("CF-tree: batches and copies in mid-stream change nothing") {
  for_each_case(300, [](Case given) {
    given.options.max_subclusters = given.rows.cols % 2 * 40;
    CfTree tree(given.rows.cols, given.options);
    insert(tree, given, 0, 2);
    for (size_t begin = 2, step = 1; begin < given.rows.rows; begin += step++) {
      insert(tree, given, begin, std::min(given.rows.rows, begin + step));
      if (step % 8 == 0) tree = CfTree(tree);
    }
    CHECK(same(tree.state(), grow(given).state()));
  });
}

TEST_CASE("CF-tree: a batch that is taken back leaves no trace") {
  for_each_case(300, [](const Case& given) {
    const size_t rows = given.rows.rows;
    cf::Tree tree(given.rows.cols, given.options.branching_factor, given.options.threshold,
                  cf::fastest_search(given.rows.cols));
    size_t begin = 0;
    for (const size_t end : {size_t{3}, rows / 2, rows}) {
      const CfTreeState before = tree.state();
      insert(tree, given, std::max(begin, rows / 3), rows);
      tree.undo_batch();
      CHECK(same(tree.state(), before));
      insert(tree, given, std::exchange(begin, end), end);
    }
    CHECK(same(tree.state(), grow(given).state()));
  });
}

TEST_CASE("CF-tree: an interrupt undoes its batch, rebuilds included") {
  for (const size_t limit : {0, 100}) {
    Case given = make_case(0, 300, 2, 10);
    given.options.max_subclusters = limit;
    CfTree tree = grow(given);
    const CfTreeState before = tree.state();
    // A batch can be over before the first report is due, so batches double until one is stopped.
    const Execution stop{1, [](const Progress& progress) {
                           if (progress.done > 0) throw std::runtime_error("stop");
                         }};
    for (size_t rows = 100'000;; rows *= 2) {
      Matrix<double> more(rows, 2);
      for (size_t i = 0; i < rows; ++i) more(i, i % 2) = static_cast<double>(i * 7919 % rows);
      tree = CfTree(before);
      try {
        tree.insert(more, {}, stop);
      } catch (const std::runtime_error&) {
        break;
      }
    }
    CHECK(same(tree.state(), before));
  }
}

TEST_CASE("CF-tree: merging keeps every row's weight and takes the larger threshold") {
  for_each_case(200, [](const Case& given) {
    CfTreeOptions coarser = given.options;
    coarser.threshold *= 1.25;
    CfTree tree(given.rows.cols, given.options);
    CfTree other(given.rows.cols, coarser);
    insert(tree, given, 0, 20);
    insert(other, given, 20, given.rows.rows);
    tree.merge(other);
    CHECK(tree.threshold() == coarser.threshold);
    check_invariants(tree, given);
    check_invariants(tree.rebuilt({coarser.threshold, 4, 0}), given);
  });
}

TEST_CASE("BIRCH: rows take the label of their subcluster, by plain or weighted Ward") {
  Matrix<float> rows(201, 1);
  std::fill_n(rows.row(100), 100, 2.0F);
  rows(200, 0) = 5.1F;
  BirchOptions options;
  options.tree.threshold = 0.01;
  options.n_clusters = 2;
  const auto labels = [&] {
    const BirchResult result = birch(rows, options);
    CHECK(result.subclusters.weights == std::vector<double>{100, 100, 1});
    CHECK(result.subcluster_labels == std::vector{result.labels[0], result.labels[100], result.labels[200]});
    return result.subcluster_labels;
  };
  CHECK(labels() == std::vector<std::int64_t>{0, 0, 1});
  options.weight_subclusters = true;
  CHECK(labels() == std::vector<std::int64_t>{1, 0, 0});
  options.n_clusters = 4;
  CHECK(labels() == std::vector<std::int64_t>{0, 1, 2});
  options.compute_labels = false;
  CHECK(birch(rows, options).labels.empty());
}

TEST_CASE("BIRCH: the global step sees float32 centres before they are rounded") {
  // Floats are whole numbers here. The centres 0, 10.33 and 20.5 would round to a tie between the two pairs.
  std::vector<float> values{0, 10, 10, 11, 20, 21};
  for (float& value : values) value += 0x1p23F;
  BirchOptions options;
  options.tree.threshold = 1;
  options.n_clusters = 2;
  const BirchResult result = birch(MatrixView<float>{values.data(), values.size(), 1}, options);
  CHECK(result.subclusters.centers.values == std::vector{0x1p23, 0x1p23 + 10, 0x1p23 + 20});
  CHECK(result.subcluster_labels == std::vector<std::int64_t>{1, 0, 0});
}

TEST_CASE("CF-tree: bad input is refused and changes nothing") {
  CHECK_THROWS_AS(CfTree(0), std::invalid_argument);
  CHECK_THROWS_AS(CfTree(2, {0.0, 50, 0}), std::invalid_argument);
  CHECK_THROWS_AS(CfTree(2, {0.5, 1, 0}), std::invalid_argument);
  CHECK_THROWS_AS(CfTree(1 << 20, {0.5, 1 << 30, 0}), TooLarge);
  Case given = make_case(0, 100, 2, 4);
  CfTree tree = grow(given);
  const CfTreeState before = tree.state();
  CHECK_THROWS_AS(tree.merge(CfTree(3)), std::invalid_argument);
  CHECK_THROWS_AS(tree.insert(Matrix<double>(5, 3)), std::invalid_argument);
  CHECK_THROWS_AS(tree.insert(given.rows, std::vector<double>(100, -1.0)), std::invalid_argument);
  given.rows(99, 1) = NAN;
  CHECK_THROWS_AS(tree.insert(given.rows), BadValue);
  CHECK(same(tree.state(), before));

  const std::function<void(CfTreeState&)> faults[] = {
      [](auto& state) { state.node_sizes.pop_back(); },
      [](auto& state) { state.node_sizes[0] = 0; },
      [](auto& state) { state.node_sizes.back() = 5; },
      [](auto& state) { state.weights[1] = 0; },
      [](auto& state) { state.means.values.pop_back(); },
      [](auto& state) { state.means(0, 0) = NAN; },
      [](auto& state) { state.scatters.pop_back(); },
      [](auto& state) { state.scatters[0] = -1; },
      [](auto& state) { state.leaf_order[0] = state.leaf_order[1]; }};
  for (const auto& spoil : faults) {
    CfTreeState state = before;
    spoil(state);
    CHECK_THROWS_AS(CfTree{state}, std::invalid_argument);
  }
}

}  // namespace
}  // namespace covey::test
