#include <algorithm>
#include <map>
#include <numeric>

#include "covey/agnes.hpp"
#include "hard_points.hpp"

namespace {

using namespace covey;
using std::size_t;

struct Cluster {
  std::vector<double> center;
  double size = 1;
  std::map<size_t, double> links;  // with their costs, unless the linkage has centres
};

double height_between(const Cluster& a, const Cluster& b, double link, Linkage linkage) {
  if (linkage < Linkage::ward) return link;
  const double scale = linkage == Linkage::ward ? 2 * a.size * b.size / (a.size + b.size) : 1;
  return std::sqrt(scale * hard_points::squared(a.center.data(), b.center.data(), a.center.size()));
}

// Replays the tree, and returns the first merge that is not along a cheapest link, or -1.
int first_wrong_merge(const Matrix<double>& tree, const Matrix<double>& points, const Matrix<double>& graph,
                      Linkage linkage) {
  std::vector<Cluster> nodes(points.rows);
  for (size_t i = 0; i < points.rows; ++i) {
    nodes[i].center.assign(points.row(i), points.row(i) + points.cols);
    for (size_t k = 0; k < points.rows; ++k) {
      if (k != i && graph(i, k) + graph(k, i) != 0)
        nodes[i].links[k] = std::sqrt(hard_points::squared(points.row(i), points.row(k), points.cols));
    }
  }
  for (size_t step = 0; step < tree.rows; ++step) {
    const auto a = static_cast<size_t>(tree(step, 0));
    const auto b = static_cast<size_t>(tree(step, 1));
    const double height = height_between(nodes[a], nodes[b], nodes[a].links.at(b), linkage);
    bool is_right = hard_points::is_close(height, tree(step, 2));
    for (size_t i = 0; i < nodes.size(); ++i) {
      for (const auto& [k, link] : nodes[i].links)
        is_right &= k < i || height_between(nodes[i], nodes[k], link, linkage) >= height * (1 - 1e-11);
    }
    if (!is_right) return static_cast<int>(step);

    Cluster both{nodes[a].center, nodes[a].size + nodes[b].size, std::exchange(nodes[a].links, {})};
    const bool is_even = linkage == Linkage::weighted || linkage == Linkage::median;
    const double share = is_even ? 0.5 : nodes[b].size / both.size;
    for (size_t j = 0; j < points.cols; ++j) both.center[j] += share * (nodes[b].center[j] - both.center[j]);
    for (const auto& [k, link] : std::exchange(nodes[b].links, {})) {
      double& own = both.links.try_emplace(k, link).first->second;
      own = linkage == Linkage::single     ? std::min(own, link)
            : linkage == Linkage::complete ? std::max(own, link)
                                           : own + share * (link - own);
    }
    for (const size_t part : {a, b}) both.links.erase(part);
    for (const auto& [k, link] : both.links) {
      for (const size_t part : {a, b}) nodes[k].links.erase(part);
      nodes[k].links[nodes.size()] = link;
    }
    nodes.push_back(both);
  }
  return -1;
}

}  // namespace

TEST_CASE("graphs with hubs merge along a cheapest link each time") {
  constexpr size_t kRows = 330;
  for (const size_t hubs : {1, 2}) {
    // Each row is linked to one hub or to all, and some to the next row. The hubs are linked to each other.
    Matrix<double> graph(kRows, kRows);
    for (size_t i = 0; i < kRows; ++i) {
      for (size_t hub = 0; hub < hubs; ++hub) graph(i, 100 + hub) = i % 5 == 0 || i % hubs == hub ? 1 : 0;
      if (i % 7 == 0) graph(i, (i + 1) % kRows) = 1;
    }
    AgnesOptions options;
    options.connectivity = graph;
    for (const char* kind : {"uniform", "blobs"}) {
      const Matrix<double> points = hard_points::make(kind, kRows, 3, false);
      for (const Linkage linkage : {Linkage::single, Linkage::complete, Linkage::average, Linkage::weighted,
                                    Linkage::ward, Linkage::centroid, Linkage::median}) {
        INFO(hubs, " hubs, ", std::string(kind), ", linkage ", static_cast<int>(linkage));
        options.linkage = linkage;
        CHECK(first_wrong_merge(agnes(points, options).linkage_matrix, points, graph, linkage) == -1);
      }
    }
  }
}
