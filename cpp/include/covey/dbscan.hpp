// DBSCAN (Ester, Kriegel, Sander and Xu 1996), exact and in linear memory.
//
// A row is a core if the rows within eps of it, itself included, weigh `min_samples` or more. Cores within
// eps of each other share a cluster, and clusters are numbered in the order of their first cores. Any other
// row takes the lowest number among the cores within eps of it, or is noise. These are scikit-learn's labels.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "covey/execution.hpp"
#include "covey/metric.hpp"
#include "covey/views.hpp"

namespace covey {

/// The label of a row that is in no cluster.
constexpr std::int32_t kNoise = -1;

/// The options of `dbscan`.
struct DbscanOptions {
  /// The greatest distance between neighbours.
  double eps = 0.5;
  std::size_t min_samples = 5;  ///< the weight within eps, its own included, that makes a row a core
  Metric metric;                ///< in whose units eps is
  /// One weight a row, or empty for all ones. A row of weight 0 gets a label, but is never a core.
  Span<double> sample_weight;
};

/// What `dbscan` returns.
struct DbscanResult {
  /// A cluster's number for each row, or kNoise.
  std::vector<std::int32_t> labels;
  /// The rows that are cores, in rising order.
  std::vector<std::int64_t> core_rows;
  std::size_t n_clusters = 0;  ///< not counting noise
};

/// The points may be dense or sparse. Under a precomputed metric they are a square matrix.
DbscanResult dbscan(const DataView& points, const DbscanOptions& options, const Execution& execution = {});

/// Labels new rows as DBSCAN labels a border row. Several threads may use one predictor at once.
class DbscanPredictor {
 public:
  /// Indexes the rows of `cores`, which it does not copy: they must outlive it, unchanged. `labels` has one
  /// for each, and a row labelled kNoise counts for nothing, so `cores` may hold all the fitted rows.
  DbscanPredictor(const DataView& cores, Span<std::int32_t> labels, double eps, const Metric& metric = {},
                  const Execution& execution = {});

  /// Under a precomputed metric `points` has a column for each label, and `cores` was ignored. A custom
  /// metric's `distances` is asked for those from `points` to `cores`.
  std::vector<std::int32_t> predict(const DataView& points, const Execution& execution = {}) const;

  /// Whether `predict` calls a custom metric's `distances`, which ties the predictor to one set of points.
  bool calls_metric() const;

 private:
  class Index;
  std::shared_ptr<const Index> index_;
};

}  // namespace covey
