#include "covey/birch.hpp"

#include <algorithm>
#include <numeric>

#include "core/buffer.hpp"
#include "core/checks.hpp"
#include "covey/agnes.hpp"
#include "covey/centers.hpp"

namespace covey {

std::vector<std::int64_t> label_subclusters(const DataView& centers, std::size_t n_clusters,
                                            Span<double> weights, const Execution& execution) {
  if (n_clusters == 0 || centers.rows() < n_clusters) {
    std::vector<std::int64_t> labels(centers.rows());
    std::iota(labels.begin(), labels.end(), 0);
    return labels;
  }
  AgnesOptions ward;
  ward.sample_weight = weights;
  return cut_tree(agnes(centers, ward, execution).children, n_clusters, LabelOrder::heap, execution);
}

BirchResult birch(const DataView& points, const BirchOptions& options, const Execution& execution) {
  check_shape(points);
  BirchResult result;
  {
    CfTree tree(points.cols(), options.tree);  // freed before the global step
    tree.insert(points, options.sample_weight, execution);
    result.subclusters = tree.subclusters();
    result.threshold = tree.threshold();
  }
  Matrix<double>& centers = result.subclusters.centers;
  const Span<double> weights = options.weight_subclusters ? result.subclusters.weights : Span<double>();
  result.subcluster_labels = label_subclusters(centers, options.n_clusters, weights, execution);
  if (points.is_float32()) {  // only now, because rounding can change Ward's merges
    for (double& value : centers.values) value = static_cast<float>(value);
  }
  if (options.compute_labels) {
    const std::vector<std::int32_t> nearest = nearest_centers(points, centers, execution);
    result.labels = result_vector<std::int64_t>(nearest.size());
    std::transform(nearest.begin(), nearest.end(), result.labels.begin(), [&](std::int32_t subcluster) {
      return result.subcluster_labels[static_cast<std::size_t>(subcluster)];
    });
  }
  return result;
}

}  // namespace covey
