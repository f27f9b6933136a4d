// A KD-tree (Bentley 1975) for exact radius, count and k-nearest queries.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "covey/execution.hpp"
#include "covey/metric.hpp"
#include "covey/views.hpp"

namespace covey {

/// Row i of each matrix is for query i: nearest first, and the lowest row first among equals.
struct NearestRows {
  Matrix<std::int32_t> rows;  ///< of the indexed points
  Matrix<double> distances;   ///< under the tree's metric
};

/// The rows for query i, in rising order, run from `rows[starts[i]]` up to `rows[starts[i + 1]]`.
struct RowLists {
  std::vector<std::size_t> starts;  ///< one more than there are queries
  std::vector<std::int32_t> rows;   ///< of the indexed points
};

/// An index of points. It never changes, so copies share it and several threads may query it at once.
class KdTree {
 public:
  /// Copies the points, which must be dense. The metric may be any but precomputed, custom or nan_euclidean.
  explicit KdTree(const DataView& points, const Metric& metric = {}, const Execution& execution = {});

  /// The shape of the indexed points.
  std::size_t rows() const;
  std::size_t cols() const;

  /// The k nearest rows to each query, for k from 1 to `rows()`.
  NearestRows nearest(const DataView& queries, std::size_t k, const Execution& execution = {}) const;

  /// How many rows are at `radius` or nearer to each query, and which.
  std::vector<std::size_t> count_within(const DataView& queries, double radius,
                                        const Execution& execution = {}) const;
  RowLists within(const DataView& queries, double radius, const Execution& execution = {}) const;

 private:
  class Index;
  std::shared_ptr<const Index> index_;
};

}  // namespace covey
