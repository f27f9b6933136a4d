// Walks along one row, or two side by side, whatever their layout.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "covey/views.hpp"

namespace covey {

/// Calls `body(column, value)` for each stored value of a row, in column order.
template <class Body>
void for_each_value(const DataView& points, std::size_t row, const Body& body) {
  if (points.is_sparse()) {
    points.visit_sparse([&](const auto& view) {
      for (auto at = view.row_starts[row]; at < view.row_starts[row + 1]; ++at) {
        body(static_cast<std::size_t>(view.columns[at]), static_cast<double>(view.values[at]));
      }
    });
  } else {
    points.visit([&](const auto& view) {
      for (std::size_t j = 0; j < view.cols; ++j) body(j, static_cast<double>(view(row, j)));
    });
  }
}

/// The values of two rows in float64, aligned by column. Columns that neither row stores are left out.
class RowPair {
 public:
  void read(const DataView& first, std::size_t i, const DataView& second, std::size_t j);

  std::size_t size() const { return size_; }
  double* a() { return a_.data(); }
  double* b() { return b_.data(); }

 private:
  std::size_t size_ = 0;
  std::vector<double> a_;
  std::vector<double> b_;
  std::vector<std::pair<std::size_t, double>> stored_;
};

}  // namespace covey
