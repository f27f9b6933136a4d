#include <algorithm>
#include <numeric>

#include "agnes/clusters.hpp"
#include "covey/covey.hpp"
#include "hard_points.hpp"

namespace {

using namespace covey;
using hard_points::Case;
using std::size_t;

const std::vector<Linkage> kLinkages = {Linkage::single,   Linkage::complete, Linkage::average,
                                        Linkage::weighted, Linkage::ward,     Linkage::centroid,
                                        Linkage::median};
const std::vector<AgnesStrategy> kStrategies = {AgnesStrategy::automatic, AgnesStrategy::tree,
                                                AgnesStrategy::screen, AgnesStrategy::matrix};
constexpr double kFar = std::numeric_limits<double>::infinity();

Matrix<double> distances_of(const Matrix<double>& points, const Metric& metric) {
  Matrix<double> distances(points.rows, points.rows);
  const std::vector<double> origin(points.cols);
  const auto scale_of = [&](size_t i) {
    return metric.kind == MetricKind::cosine
               ? std::sqrt(hard_points::squared(points.row(i), origin.data(), points.cols))
               : 1;
  };
  for (size_t i = 0; i < points.rows; ++i) {
    for (size_t k = 0; k < i; ++k) {
      const double scales[] = {scale_of(i), scale_of(k)};
      double total = 0;
      for (size_t j = 0; j < points.cols; ++j) {
        const double gap = std::abs(points(i, j) / scales[0] - points(k, j) / scales[1]);
        if (metric.kind == MetricKind::chebyshev) {
          total = std::max(total, gap);
        } else if (metric.kind == MetricKind::minkowski) {
          total += std::pow(gap, metric.p);
        } else {
          total += metric.kind == MetricKind::manhattan ? gap : gap * gap;
        }
      }
      if (metric.kind == MetricKind::euclidean) total = std::sqrt(total);
      if (metric.kind == MetricKind::minkowski) total = std::pow(total, 1 / metric.p);
      distances(i, k) = distances(k, i) = metric.kind == MetricKind::cosine ? total / 2 : total;
    }
  }
  return distances;
}

// The textbook's update of the cost from cluster k to the union of a and b, whose weights are given.
double updated(Linkage linkage, double ka, double kb, double ab, double a, double b, double k) {
  switch (linkage) {
    case Linkage::single:
      return std::min(ka, kb);
    case Linkage::complete:
      return std::max(ka, kb);
    case Linkage::average:
      return (a * ka + b * kb) / (a + b);
    case Linkage::weighted:
      return (ka + kb) / 2;
    case Linkage::ward:
      return ((a + k) * ka + (b + k) * kb - k * ab) / (a + b + k);
    case Linkage::centroid:
      return (a * ka + b * kb) / (a + b) - a * b * ab / ((a + b) * (a + b));
    default:
      return (ka + kb) / 2 - ab / 4;
  }
}

// Replays the tree on a full matrix, and returns the first merge that breaks the definition, or -1.
int first_wrong_merge(const Matrix<double>& tree, Matrix<double> costs, std::vector<double> weights,
                      Linkage linkage) {
  const size_t rows = costs.rows;
  weights.resize(rows, 1);
  const bool is_squared = linkage >= Linkage::ward;
  std::vector<size_t> live;
  for (size_t i = 0; i < rows; ++i) {
    if (weights[i] > 0) live.push_back(i);
    for (size_t k = 0; is_squared && k < rows; ++k) {
      const bool is_scaled = linkage == Linkage::ward && weights[i] * weights[k] > 0;
      costs(i, k) *= costs(i, k) * (is_scaled ? 2 * weights[i] * weights[k] / (weights[i] + weights[k]) : 1);
    }
    costs(i, i) = kFar;
  }
  const auto least_from = [&](size_t i) {
    double least = kFar;
    for (const size_t k : live) least = std::min(least, costs(i, k));
    return least;
  };
  std::vector<double> nearest(rows);
  for (size_t i = 0; i < rows; ++i) nearest[i] = least_from(i);
  std::vector<size_t> slot_of(rows);
  std::iota(slot_of.begin(), slot_of.end(), 0);
  std::vector<double> sizes(rows, 1);
  for (size_t step = 0; step + 1 < rows; ++step) {
    size_t a = std::exchange(slot_of.at(static_cast<size_t>(tree(step, 0))), rows);
    size_t b = std::exchange(slot_of.at(static_cast<size_t>(tree(step, 1))), rows);
    if (weights.at(a) > weights.at(b)) std::swap(a, b);
    slot_of.push_back(b);
    const double cost = costs(a, b);
    const double height = is_squared ? tree(step, 2) * tree(step, 2) : tree(step, 2);
    bool is_right = tree(step, 0) < tree(step, 1) && tree(step, 3) == (sizes[b] += sizes[a]);
    if (weights[a] == 0) {
      if (is_right && height == 0 && hard_points::is_close(cost, nearest[a])) continue;
      return static_cast<int>(step);
    }
    for (const size_t k : live) is_right &= nearest[k] >= cost * (1 - 1e-11);
    if (!is_right || !hard_points::is_close(height, cost)) return static_cast<int>(step);

    live.erase(std::find(live.begin(), live.end(), a));
    for (const size_t k : live) {
      if (k == b) continue;
      const bool was_nearest = std::min(costs(k, a), costs(k, b)) == nearest[k];
      costs(k, b) = costs(b, k) =
          updated(linkage, costs(k, a), costs(k, b), cost, weights[a], weights[b], weights[k]);
      nearest[k] = was_nearest ? least_from(k) : std::min(nearest[k], costs(k, b));
    }
    weights[b] += weights[a];
    nearest[b] = least_from(b);
  }
  return -1;
}

void check_strategies(const Case& data, const Metric& metric) {
  const Matrix<double> distances = distances_of(data.points, metric);
  AgnesOptions options;
  options.metric = metric;
  options.sample_weight = data.weights;
  for (const Linkage linkage : kLinkages) {
    if (linkage >= Linkage::ward && metric.kind != MetricKind::euclidean) break;
    for (const AgnesStrategy strategy : kStrategies) {
      INFO("metric ", static_cast<int>(metric.kind), ", linkage ", static_cast<int>(linkage), ", strategy ",
           static_cast<int>(strategy));
      options.linkage = linkage;
      options.strategy = strategy;
      CHECK(first_wrong_merge(agnes(data.view, options, {1, {}}).linkage_matrix, distances, data.weights,
                              linkage) == -1);
    }
  }
}

}  // namespace

TEST_CASE("every strategy merges a closest pair each time") {
  const auto check = [](const Case& data) { check_strategies(data, {}); };
  hard_points::for_each_case({{2, 1, 0}, {7, 2, 0}, {70, 1, 0}, {130, 3, 0}, {90, 19, 0}},
                             hard_points::kKinds, check);
  hard_points::for_each_case({{420, 2, 0}}, {"blobs", "sorted"}, check);
}

TEST_CASE("long rows, whose squares are expanded, merge a closest pair each time") {
  hard_points::for_each_case({{330, 97, 0}}, hard_points::kKinds, [](const Case& data) {
    const Matrix<double> distances = distances_of(data.points, {});
    AgnesOptions options;
    options.sample_weight = data.weights;
    for (const Linkage linkage : {Linkage::complete, Linkage::ward}) {
      options.linkage = linkage;
      CHECK(first_wrong_merge(agnes(data.view, options).linkage_matrix, distances, data.weights, linkage) ==
            -1);
    }
  });
}

TEST_CASE("single linkage stays exact where later scans leave most tiles out") {
  hard_points::for_each_case({{1500, 12, 0}}, hard_points::kKinds, [](const Case& data) {
    AgnesOptions options;
    options.sample_weight = data.weights;
    options.linkage = Linkage::single;
    options.strategy = AgnesStrategy::screen;
    CHECK(first_wrong_merge(agnes(data.view, options).linkage_matrix, distances_of(data.points, {}),
                            data.weights, Linkage::single) == -1);
  });
}

TEST_CASE("a far outlier joins its nearest cluster, though float32 cannot tell its distances apart") {
  for (unsigned seed = 0; seed < 6; ++seed) {
    CAPTURE(seed);
    Case data{"outlier", {}, false, hard_points::make("uniform", 130, 20, false, seed), {}, {}};
    for (size_t j = 0; j < data.points.cols; ++j) data.points(0, j) = (data.points(0, j) - 0.5) * 1e8;
    data.view = data.points;
    check_strategies(data, {});
  }
}

TEST_CASE("every strategy merges a closest pair under the other metrics") {
  for (const Metric& metric :
       {Metric(MetricKind::manhattan), Metric(MetricKind::chebyshev), Metric(MetricKind::sqeuclidean),
        Metric(MetricKind::minkowski, 3), Metric(MetricKind::minkowski, 0.5)}) {
    hard_points::for_each_case({{60, 3, 0}}, {"blobs", "lattice", "offset"},
                               [&](const Case& data) { check_strategies(data, metric); });
  }
  hard_points::for_each_case({{100, 3, 0}, {100, 12, 0}}, {"blobs", "duplicates"},
                             [](const Case& data) { check_strategies(data, MetricKind::cosine); });
}

TEST_CASE("condensed and precomputed distances give trees that keep the definition") {
  hard_points::for_each_case({{17, 2, 0}, {150, 3, 0}}, {"blobs", "lattice"}, [](const Case& data) {
    Matrix<double> square = distances_of(data.points, {});
    const Matrix<double> distances = square;
    std::vector<double> condensed;
    for (size_t i = 0; i < square.rows; ++i) {
      condensed.insert(condensed.end(), square.row(i) + i + 1, square.row(i + 1));
      std::fill_n(square.row(i), i + 1, 0.01);  // Only the part above the diagonal counts.
    }
    AgnesOptions options;
    options.metric = MetricKind::precomputed;
    options.sample_weight = data.weights;
    for (const Linkage linkage : kLinkages) {
      for (const AgnesStrategy strategy : {AgnesStrategy::automatic, AgnesStrategy::matrix}) {
        options.strategy = strategy;
        options.linkage = linkage;
        const Dendrogram tree =
            agnes_condensed(MatrixView<double>{condensed.data(), 1, condensed.size()}, options);
        CHECK(first_wrong_merge(tree.linkage_matrix, distances, data.weights, linkage) == -1);
        if (linkage < Linkage::ward)
          CHECK(agnes(square, options).linkage_matrix.values == tree.linkage_matrix.values);
      }
    }
  });
}

TEST_CASE("equidistant rows, which all point at one hub, merge correctly") {
  Case data{"one-hot", {}, false, Matrix<double>(60, 30), {}, {}};
  for (size_t i = 0; i < 60; ++i) data.points(i, i / 2) = i % 2 == 0 ? 1 : -1;
  data.view = data.points;
  check_strategies(data, {});
}

TEST_CASE("ties break the same way for any number of threads") {
  Matrix<double> points = hard_points::make("lattice", 1000, 6, false);
  AgnesOptions options;
  for (const Linkage linkage : {Linkage::single, Linkage::complete, Linkage::ward}) {
    for (const AgnesStrategy strategy : kStrategies) {
      options.linkage = linkage;
      options.strategy = strategy;
      CHECK(agnes(points, options, {1, {}}).children == agnes(points, options, {3, {}}).children);
    }
  }
}

TEST_CASE("merges sort stably, whatever their costs") {
  Team team({});
  for (const char* kind : {"uniform", "outliers", "near ties", "lattice", "mixed scales"}) {
    for (const size_t count : {40, 3000, 12000}) {
      std::vector<hierarchy::Merge> merges;
      for (const double cost : hard_points::make(kind, count, 1, false).values) {
        merges.push_back({static_cast<hierarchy::Id>(merges.size()), 0, cost});
      }
      std::vector<hierarchy::Merge> wanted = merges;
      std::stable_sort(wanted.begin(), wanted.end(),
                       [](const auto& x, const auto& y) { return x.cost < y.cost; });
      hierarchy::sort_by_cost(merges, team);
      CHECK(std::equal(merges.begin(), merges.end(), wanted.begin(),
                       [](const auto& x, const auto& y) { return x.a == y.a; }));
    }
  }
}

TEST_CASE("one row makes a tree without merges") {
  const Dendrogram tree = agnes(Matrix<double>(1, 3));
  CHECK(tree.linkage_matrix.rows == 0);
  CHECK(cut_tree(tree.children, 1) == std::vector<std::int64_t>{0});
  CHECK_THROWS_AS(cut_tree(tree.children, 2), std::invalid_argument);
}

TEST_CASE("a cut refuses children that form no tree") {
  using Nodes = std::vector<std::int64_t>;
  for (const Nodes& children : {Nodes{0}, Nodes{0, 0}, Nodes{0, 2}, Nodes{-1, 0}, Nodes{0, 1, 1, 2}}) {
    CHECK_THROWS_AS(cut_tree(children, 1), std::invalid_argument);
  }
}

TEST_CASE("a Minkowski power whose distances overflow is refused") {
  AgnesOptions options;
  options.linkage = Linkage::average;
  options.metric = {MetricKind::minkowski, 0.005};
  CHECK_THROWS_AS(agnes(hard_points::make("uniform", 5, 100, false), options), std::invalid_argument);
}
