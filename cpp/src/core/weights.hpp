#pragma once

#include <cstddef>
#include <numeric>

#include "covey/views.hpp"

namespace covey {

/// Checked sample weights: one a row, finite, not negative and not all zero. An empty span means all ones.
class Weights {
 public:
  Weights(Span<double> sample_weight, std::size_t rows);

  double operator[](std::size_t row) const { return values_ != nullptr ? values_[row] : 1.0; }
  bool are_given() const { return values_ != nullptr; }
  /// The weights from `row` on, or null when none were given.
  const double* from(std::size_t row) const { return values_ != nullptr ? values_ + row : nullptr; }
  /// The sum of `values[row - begin]` times the row's weight.
  double weighted_sum(const double* values, std::size_t begin, std::size_t end) const {
    if (values_ == nullptr) return std::reduce(values, values + (end - begin));
    return std::transform_reduce(values_ + begin, values_ + end, values, 0.0);
  }
  double total() const { return total_; }
  double largest() const { return largest_; }
  double least_positive() const { return least_positive_; }
  /// The first row of the largest weight.
  std::size_t heaviest() const { return heaviest_; }
  std::size_t positive_rows() const { return positive_rows_; }

 private:
  const double* values_ = nullptr;
  double total_;
  double largest_ = 1;
  double least_positive_ = 1;
  std::size_t heaviest_ = 0;
  std::size_t positive_rows_;
};

}  // namespace covey
