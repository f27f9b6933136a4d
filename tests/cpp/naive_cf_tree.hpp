// A CF-tree written for clarity alone, which the real one must match bit for bit.
#pragma once

#include <algorithm>
#include <cstddef>
#include <list>
#include <memory>
#include <numeric>
#include <vector>

#include "core/rows.hpp"
#include "covey/cf_tree.hpp"

namespace covey::test {

class NaiveCfTree {
 public:
  NaiveCfTree(const CfTreeOptions& options, const Matrix<double>& rows, const std::vector<double>& weights)
      : options_(options), cols_(rows.cols), leaves_{root_.get()} {
    for (std::size_t i = 0; i < rows.rows; ++i) {
      const double weight = weights.empty() ? 1 : weights[i];
      if (weight == 0) continue;
      insert(*root_, {{rows.row(i), rows.row(i) + cols_}, weight, 0, nullptr});
      if (root_->size() > options_.branching_factor) root_ = std::make_shared<Node>(split(*root_));
    }
  }

  Subclusters subclusters() const {
    Subclusters found;
    found.centers.cols = cols_;
    for (const Node* leaf : leaves_) {
      for (const Feature& feature : *leaf) {
        ++found.centers.rows;
        found.centers.values.insert(found.centers.values.end(), feature.mean.begin(), feature.mean.end());
        found.weights.push_back(feature.weight);
        found.scatters.push_back(feature.scatter);
      }
    }
    return found;
  }

 private:
  struct Feature;
  using Node = std::vector<Feature>;
  struct Feature {
    std::vector<double> mean;
    double weight;
    double scatter;
    std::shared_ptr<Node> child;
  };

  double squared(const Feature& a, const Feature& b) const {
    return squared_distance(a.mean.data(), b.mean.data(), cols_);
  }

  // The order in which a scatter is summed. Decisions use the reference distance.
  double squared_in_eights(const Feature& a, const Feature& b) const {
    std::vector<double> sums(8);
    for (std::size_t j = 0; j < cols_; ++j) sums[j % 8] += squared_distance(&a.mean[j], &b.mean[j], 1);
    return std::accumulate(sums.begin(), sums.end(), 0.0);
  }

  static double joint_scatter(const Feature& a, const Feature& b, double square) {
    return a.scatter + b.scatter + square * (a.weight * (b.weight / (a.weight + b.weight)));
  }

  Feature joined(Feature a, const Feature& b) const {
    const double share = b.weight / (a.weight + b.weight);
    a.scatter = joint_scatter(a, b, squared_in_eights(a, b));
    a.weight += b.weight;
    for (std::size_t j = 0; j < cols_; ++j) a.mean[j] += (b.mean[j] - a.mean[j]) * share;
    return a;
  }

  void insert(Node& node, const Feature& row) {
    if (node.empty()) return node.push_back(row);
    Feature& nearest = *std::min_element(node.begin(), node.end(), [&](const Feature& a, const Feature& b) {
      return squared(a, row) < squared(b, row);
    });
    const Feature both = joined(nearest, row);
    if (!nearest.child) {
      const double most = options_.threshold * options_.threshold * both.weight;
      if (joint_scatter(nearest, row, squared(nearest, row)) > most) return node.push_back(row);
      nearest = both;
      nearest.scatter = std::min(both.scatter, most);
      return;
    }
    nearest = both;
    insert(*nearest.child, row);
    if (nearest.child->size() <= options_.branching_factor) return;
    const Node halves = split(*nearest.child);
    nearest = halves[0];
    node.push_back(halves[1]);
  }

  Node split(const Node& node) {
    const Feature* first = node.data();
    const Feature* second = first;
    for (const Feature& a : node) {
      for (const Feature& b : node) {
        if (squared(a, b) <= squared(*first, *second)) continue;
        first = &a;
        second = &b;
      }
    }
    Node halves(2, {std::vector<double>(cols_), 0, 0, nullptr});
    for (Feature& half : halves) half.child = std::make_shared<Node>();
    for (const Feature& entry : node) {
      Feature& half = halves[&entry == first || squared(entry, *first) < squared(entry, *second) ? 0 : 1];
      half = joined(half, entry);
      half.child->push_back(entry);
    }
    if (!node[0].child) {
      const auto next = leaves_.erase(std::find(leaves_.begin(), leaves_.end(), &node));
      leaves_.insert(next, {halves[0].child.get(), halves[1].child.get()});
    }
    return halves;
  }

  CfTreeOptions options_;
  std::size_t cols_;
  std::shared_ptr<Node> root_ = std::make_shared<Node>();
  std::list<const Node*> leaves_;
};

}  // namespace covey::test
