// Finds three groups of points with each algorithm, then sums them up in a CF-tree and queries a KD-tree.
#include <covey/covey.hpp>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <iostream>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

constexpr std::size_t kGroups = 3;
constexpr std::size_t kRows = 3000;

// Row i lies in a unit square at (10 g, 10 g), where g is i % kGroups.
covey::Matrix<double> make_points() {
  std::mt19937 engine(1);
  std::uniform_real_distribution<double> noise;
  covey::Matrix<double> points(kRows, 2);
  for (std::size_t i = 0; i < kRows; ++i) {
    for (std::size_t j = 0; j < 2; ++j)
      points(i, j) = 10.0 * static_cast<double>(i % kGroups) + noise(engine);
  }
  return points;
}

// Whether the labels are the groups, under any numbering.
template <class Label>
bool are_the_groups(const std::vector<Label>& labels) {
  for (std::size_t i = 0; i < kRows; ++i) {
    for (std::size_t group = 0; group < kGroups; ++group) {
      if ((labels.at(i) == labels.at(group)) != (i % kGroups == group)) return false;
    }
  }
  return true;
}

void report(const std::string& name, bool is_right) {
  if (!is_right) throw std::runtime_error(name + " missed the groups");
  std::cout << name << " found the groups\n";
}

void cluster(const covey::Matrix<double>& points) {
  covey::KMeansOptions kmeans;
  kmeans.n_clusters = kGroups;
  kmeans.random_state = 0;
  report("k-means", are_the_groups(covey::kmeans(points, kmeans).labels));

  covey::GaussianMixtureOptions mixture;
  mixture.n_components = kGroups;
  mixture.random_state = 0;
  report("A Gaussian mixture", are_the_groups(covey::gaussian_mixture(points, mixture).labels));

  covey::DbscanOptions dbscan;
  dbscan.eps = 0.2;
  report("DBSCAN", are_the_groups(covey::dbscan(points, dbscan).labels));

  const covey::Dendrogram tree = covey::agnes(points);
  report("AGNES", are_the_groups(covey::cut_tree(tree.children, kGroups)));

  covey::BirchOptions birch;
  birch.n_clusters = kGroups;
  birch.tree.threshold = 0.1;
  report("BIRCH", are_the_groups(covey::birch(points, birch).labels));
}

void classify(const covey::Matrix<double>& points) {
  std::vector<std::int32_t> classes(kRows);
  for (std::size_t i = 0; i < kRows; ++i) classes[i] = static_cast<std::int32_t>(i % kGroups);
  covey::LvqOptions options;
  options.random_state = 0;
  const covey::LvqModel model = covey::lvq(points, classes, options);
  report("LVQ", covey::lvq_predict(points, model.prototypes, model.labels) == classes);
}

void use_the_trees(const covey::Matrix<double>& points) {
  covey::CfTreeOptions options;
  options.threshold = 1;
  covey::CfTree summary(points.cols, options);
  summary.insert(points.view().slice(0, kRows / 2));  // A stream may come in any pieces.
  summary.insert(points.view().slice(kRows / 2, kRows));
  const covey::Subclusters groups = summary.subclusters();
  report("A CF-tree", groups.weights == std::vector<double>(kGroups, 1.0 * kRows / kGroups));

  const covey::KdTree index(points);
  report("A KD-tree",
         index.count_within(groups.centers, 1.0) == std::vector<std::size_t>(kGroups, kRows / kGroups));
}

}  // namespace

int main() try {
  std::cout << "Instruction set: " << covey::simd_level() << '\n';
  const covey::Matrix<double> points = make_points();
  cluster(points);
  classify(points);
  use_the_trees(points);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
