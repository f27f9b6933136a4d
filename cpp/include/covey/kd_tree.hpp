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
  Matrix<std::int32_t> rows;
  Matrix<double> distances;
};

/// The rows for query i, in rising order, run from `rows[starts[i]]` up to `rows[starts[i + 1]]`.
struct RowLists {
  std::vector<std::size_t> starts;
  std::vector<std::int32_t> rows;
};

/// It never changes once built, so copies share it and several threads may query it at once.
class KdTree {
 public:
  /// Copies the points, which must be dense. The metric may be any but a precomputed or custom one.
  explicit KdTree(const DataView& points, const Metric& metric = {}, const Execution& execution = {});

  std::size_t rows() const;
  std::size_t cols() const;

  NearestRows nearest(const DataView& queries, std::size_t k, const Execution& execution = {}) const;

  /// These two include the rows at exactly `radius`.
  std::vector<std::size_t> count_within(const DataView& queries, double radius,
                                        const Execution& execution = {}) const;
  RowLists within(const DataView& queries, double radius, const Execution& execution = {}) const;

 private:
  class Index;
  std::shared_ptr<const Index> index_;
};

}  // namespace covey
