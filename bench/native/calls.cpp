// The benchmark's jobs as a C++ user writes them. bench/jobs/native.py calls each with the input, an array
// for the answer, and the job's parameters.
#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "covey/covey.hpp"

struct Points {
  const void* data;
  const double* weights;  // or null
  std::int64_t is_float32;
  std::size_t rows;
  std::size_t cols;
  std::ptrdiff_t row_stride;
  std::ptrdiff_t col_stride;

  template <class T>
  covey::MatrixView<T> typed() const {
    return {static_cast<const T*>(data), rows, cols, row_stride, col_stride};
  }
  covey::DataView view() const {
    return is_float32 != 0 ? covey::DataView(typed<float>()) : covey::DataView(typed<double>());
  }
  covey::Span<double> sample_weight() const { return {weights, weights == nullptr ? 0 : rows}; }
  covey::MatrixView<double> as_wide(const double* values, std::size_t count) const {
    return {values, count, cols};
  }
};

namespace {

template <class Values, class T>
T* write(const Values& values, T* out) {
  return std::copy(values.begin(), values.end(), out);
}

template <class Options>
Options seeded(const Points& points, std::size_t k, std::uint32_t seed) {
  Options options;
  options.n_clusters = k;
  options.random_state = seed;
  options.sample_weight = points.sample_weight();
  return options;
}

}  // namespace

extern "C" {

void bench_lloyd(const Points* points, double* centers, const double* start, std::size_t k,
                 std::size_t rounds) {
  auto options = seeded<covey::KMeansOptions>(*points, k, 0);
  options.initial_centers = points->as_wide(start, k);
  options.max_iter = rounds;
  options.tol = 0;
  write(covey::kmeans(points->view(), options).centers.values, centers);
}

void bench_kmeans(const Points* points, double* centers, std::size_t k, std::size_t seed) {
  const auto options = seeded<covey::KMeansOptions>(*points, k, static_cast<std::uint32_t>(seed));
  write(covey::kmeans(points->view(), options).centers.values, centers);
}

void bench_bisecting_kmeans(const Points* points, double* centers, std::size_t k, std::size_t seed) {
  const auto options = seeded<covey::BisectingKMeansOptions>(*points, k, static_cast<std::uint32_t>(seed));
  write(covey::bisecting_kmeans(points->view(), options).centers.values, centers);
}

void bench_nearest_centers(const Points* points, std::int32_t* labels, const double* centers, std::size_t k) {
  write(covey::nearest_centers(points->view(), points->as_wide(centers, k)), labels);
}

void bench_dbscan(const Points* points, std::int32_t* labels, double eps, std::size_t min_samples) {
  covey::DbscanOptions options;
  options.eps = eps;
  options.min_samples = min_samples;
  options.sample_weight = points->sample_weight();
  const auto result = covey::dbscan(points->view(), options);
  std::int32_t* is_core = write(result.labels, labels);
  for (const std::int64_t row : result.core_rows) is_core[row] = 1;
}

void bench_agnes(const Points* points, double* heights, std::size_t linkage) {
  covey::AgnesOptions options;
  options.linkage = static_cast<covey::Linkage>(linkage);
  options.child_order = covey::ChildOrder::none;
  const auto tree = covey::agnes(points->view(), options).linkage_matrix;
  for (std::size_t i = 0; i < tree.rows; ++i) heights[i] = tree(i, 2);
}

void bench_em(const Points* points, double* out, const double* weights, const double* means,
              const double* precisions, std::size_t k, std::size_t covariance_type, std::size_t rounds) {
  const std::size_t d = points->cols;
  const std::size_t precision_sizes[] = {k * d * d, d * d, k * d, k};
  covey::GaussianMixtureOptions options;
  options.n_components = k;
  options.covariance_type = static_cast<covey::CovarianceType>(covariance_type);
  options.weights_init = {weights, k};
  options.means_init = points->as_wide(means, k);
  options.precisions_init = {precisions, precision_sizes[covariance_type]};
  options.max_iter = rounds;
  options.tol = 0;
  options.sample_weight = points->sample_weight();
  const auto model = covey::gaussian_mixture(points->view(), options).model;
  write(model.covariances, write(model.means.values, write(model.weights, out)));
}

void bench_cf_tree(const Points* points, std::size_t* subclusters, double threshold,
                   std::size_t branching_factor) {
  covey::BirchOptions options;
  options.tree.threshold = threshold;
  options.tree.branching_factor = branching_factor;
  options.n_clusters = 0;
  options.compute_labels = false;
  *subclusters = covey::birch(points->view(), options).subcluster_labels.size();
}

/// Writes each prototype, followed by its class.
void bench_lvq(const Points* points, double* out, const std::int32_t* labels, std::size_t per_class,
               std::size_t rule, std::size_t epochs, std::size_t seed) {
  covey::LvqOptions options;
  options.rule = static_cast<covey::LvqRule>(rule);
  options.prototypes_per_class = per_class;
  options.max_iter = epochs;
  options.tol = 0;
  options.random_state = static_cast<std::uint32_t>(seed);
  const auto model = covey::lvq(points->view(), {labels, points->rows}, options);
  for (std::size_t i = 0; i < model.labels.size(); ++i) {
    out = std::copy_n(model.prototypes.row(i), points->cols, out);
    *out++ = model.labels[i];
  }
}

void bench_silhouette(const Points* points, double* score, const std::int32_t* labels) {
  *score = covey::silhouette_score(points->view(), {labels, points->rows});
}

}  // extern "C"
