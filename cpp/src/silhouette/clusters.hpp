// The rows grouped by label, and the two distances that make up each one's silhouette.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "covey/metric.hpp"
#include "covey/views.hpp"

namespace covey::silhouette {

/// Clusters are numbered from 0. A row's *position* is its place once the rows are sorted by cluster.
class Clusters {
 public:
  explicit Clusters(Span<std::int32_t> labels);

  std::size_t rows() const { return order_.size(); }
  std::size_t count() const { return starts_.size() - 1; }
  RowRange positions(std::size_t cluster) const { return {starts_[cluster], starts_[cluster + 1]}; }
  double size(std::size_t cluster) const { return static_cast<double>(positions(cluster).size()); }
  std::size_t row_at(std::size_t position) const { return order_[position]; }
  std::size_t of_row(std::size_t row) const { return numbers_[row]; }
  std::size_t at(std::size_t position) const { return of_row(row_at(position)); }

  /// Calls `body(cluster, run)` for each cluster's share of some positions.
  template <class Body>
  void for_each_run(RowRange range, const Body& body) const {
    for (std::size_t cluster = at(range.begin); range.begin < range.end; ++cluster) {
      const RowRange run{range.begin, std::min<std::size_t>(range.end, starts_[cluster + 1])};
      body(cluster, run);
      range.begin = run.end;
    }
  }

 private:
  std::vector<std::uint32_t> numbers_;
  std::vector<std::uint32_t> order_;
  std::vector<std::uint32_t> starts_;
};

/// What is known of one row.
struct Standing {
  double own_sum = 0;
  double nearest_mean = std::numeric_limits<double>::infinity();

  /// Takes in the sum of the row's distances to a whole cluster.
  void record(bool is_own, double sum, double size) {
    if (is_own) {
      own_sum = sum;
    } else {
      nearest_mean = std::min(nearest_mean, sum / size);
    }
  }
};

/// One for each row, in the caller's order.
using Standings = std::vector<Standing>;

}  // namespace covey::silhouette
