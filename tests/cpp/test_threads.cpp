// Every public call, on inputs large enough to be cut into several tasks. ThreadSanitizer can only report a
// race in a loop that runs on several threads, and most other tests are too small for that.
#include <covey/covey.hpp>
#include <utility>

#include "sparse_points.hpp"

using namespace covey;
using hard_points::make;
using hard_points::make_weights;
using hard_points::Shape;

namespace {

template <class Call>
void check_same_bits(const Call& call) {
  const bool same = call(Execution{1, {}}) == call(Execution{3, {}});
  CHECK(same);
}

// Blobs in Fortran order, which each thread must gather into rows of its own.
template <class Check>
void for_each_shape(const std::vector<Shape>& shapes, const Check& check) {
  for (const Shape& shape : shapes) {
    CAPTURE(shape.cols);
    const hard_points::Stored stored(make("blobs", shape.rows, shape.cols, true), true,
                                     hard_points::Layout::fortran_order);
    check(stored.view(), shape.centers);
  }
}

Matrix<double> mostly_zero(size_t rows, size_t cols) {
  Matrix<double> points = make("blobs", rows, cols, false);
  for (double& value : points.values) value = std::abs(value) > 7 ? value : 0;
  return points;
}

std::vector<std::int32_t> classes(size_t rows, size_t count) {
  std::vector<std::int32_t> labels(rows);
  for (size_t i = 0; i < rows; ++i) labels[i] = static_cast<std::int32_t>(i % count);
  return labels;
}

void check_kmeans(const DataView& points, size_t centers) {
  const std::vector<double> weights = make_weights(points.rows());
  check_same_bits([&](const Execution& execution) {
    KMeansOptions options;
    options.n_clusters = centers;
    options.max_iter = 3;
    options.random_state = 0;
    options.sample_weight = weights;
    const KMeansResult fit = kmeans(points, options, execution);
    std::vector<double> distances(points.rows() * centers);
    center_distances(points, fit.centers, distances.data(), execution);
    return std::tuple(fit.centers.values, fit.labels, nearest_centers(points, fit.centers, execution),
                      inertia(points, fit.centers, {}, execution), distances);
  });
}

}  // namespace

TEST_CASE("k-means has the same bits on several threads") {
  for_each_shape({{70000, 2, 12}, {20000, 12, 2}, {10000, 20, 40}, {1500, 200, 100}}, check_kmeans);
  check_kmeans(hard_points::StoredSparse(mostly_zero(4000, 100), false, false).view(), 20);
  for_each_shape({{12000, 12, 6}}, [](const DataView& points, size_t centers) {
    check_same_bits([&](const Execution& execution) {
      KMeansOptions refined;
      BisectingKMeansOptions bisecting;
      refined.refine = true;
      refined.metric = CenterMetric::cosine;
      refined.n_clusters = bisecting.n_clusters = centers;
      refined.random_state = bisecting.random_state = 0;
      const BisectingKMeansResult fit = bisecting_kmeans(points, bisecting, execution);
      return std::tuple(kmeans(points, refined, execution).centers.values, fit.centers.values,
                        bisecting_predict(points, fit.split_centers, fit.split_children, execution));
    });
  });
}

TEST_CASE("a query through sketches has the same bits on several threads") {
  Matrix<double> points = make("uniform", 8300, 192, false);
  for (size_t i = 0; i < points.values.size(); ++i)
    points.values[i] /= std::sqrt(static_cast<double>(1 + i % points.cols));
  const Matrix<double> centers = hard_points::spaced_rows(points, 600);
  check_same_bits([&](const Execution& execution) { return inertia(points, centers, {}, execution); });
}

TEST_CASE("mixtures have the same bits on several threads") {
  for_each_shape({{12000, 3, 5}, {1200, 48, 4}}, [](const DataView& points, size_t components) {
    for (const auto type : {CovarianceType::full, CovarianceType::tied, CovarianceType::diag}) {
      check_same_bits([&](const Execution& execution) {
        GaussianMixtureOptions options;
        options.n_components = components;
        options.covariance_type = type;
        options.max_iter = 2;
        options.random_state = 0;
        const GaussianMixtureResult fit = gaussian_mixture(points, options, execution);
        std::vector<double> shares(points.rows() * components);
        mixture_probabilities(points, fit.model, shares.data(), execution);
        return std::tuple(fit.precisions, fit.labels, shares);
      });
    }
  });
}

TEST_CASE("DBSCAN and the k-distances have the same bits on several threads") {
  const auto check = [](const DataView& points, size_t min_samples) {
    check_same_bits([&](const Execution& execution) {
      const EpsSuggestion suggestion = suggest_eps(points, min_samples, {}, execution);
      DbscanOptions options;
      options.eps = suggestion.curve[points.rows() / 2];  // Half of the rows are cores.
      options.min_samples = min_samples;
      const DbscanResult fit = dbscan(points, options, execution);
      const DbscanPredictor predictor(points, fit.labels, options.eps, {}, execution);
      return std::tuple(suggestion.curve, fit.labels, fit.core_rows, predictor.predict(points, execution));
    });
  };
  for_each_shape({{40000, 2, 6}, {6000, 7, 10}, {2000, 70, 4}}, check);
  check(hard_points::StoredSparse(mostly_zero(700, 40), false, false).view(), 4);
}

TEST_CASE("hierarchies have the same bits on several threads") {
  const auto check = [](const DataView& points, Linkage linkage, MetricKind metric = MetricKind::euclidean) {
    AgnesOptions options;
    options.linkage = linkage;
    options.metric = metric;
    check_same_bits(
        [&](const Execution& execution) { return agnes(points, options, execution).linkage_matrix.values; });
  };
  for_each_shape({{8000, 2, 0}, {2300, 24, 0}}, [&](const DataView& points, size_t) {
    for (const Linkage linkage : {Linkage::single, Linkage::ward, Linkage::centroid}) check(points, linkage);
  });
  check(make("uniform", 1700, 2, false), Linkage::average);
  check(make("uniform", 1700, 12, false), Linkage::average);
  for (const Linkage linkage : {Linkage::single, Linkage::complete}) {
    check(make("uniform", 2300, 20, false), linkage, MetricKind::manhattan);
  }
}

TEST_CASE("BIRCH, LVQ and the KD-tree have the same bits on several threads") {
  for_each_shape({{10000, 3, 3}, {3000, 40, 8}}, [](const DataView& points, size_t prototypes) {
    const std::vector<std::int32_t> labels = classes(points.rows(), 4);
    check_same_bits([&](const Execution& execution) {
      LvqOptions options;
      options.prototypes_per_class = prototypes;
      options.max_iter = 2;
      options.random_state = 0;
      const LvqModel model = lvq(points, labels, options, execution);
      std::vector<double> scores(points.rows() * 4);
      lvq_scores(points, model.prototypes, model.labels, 4, scores.data(), execution);
      return std::tuple(model.prototypes.values, scores, birch(points, {}, execution).labels,
                        KdTree(points, {}, execution).count_within(points, 0.3, execution));
    });
  });
}

TEST_CASE("silhouettes have the same bits on several threads") {
  for_each_shape({{3000, 3, 100}, {1200, 60, 5}}, [](const DataView& points, size_t clusters) {
    const std::vector<std::int32_t> labels = classes(points.rows(), clusters);
    for (const MetricKind kind : {MetricKind::euclidean, MetricKind::cosine}) {
      check_same_bits(
          [&](const Execution& execution) { return silhouette_samples(points, labels, kind, execution); });
    }
  });
}
