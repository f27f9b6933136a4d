#include "core/weights.hpp"

#include <algorithm>
#include <cmath>

#include "core/checks.hpp"

namespace covey {

Weights::Weights(Span<double> sample_weight, std::size_t rows)
    : total_(static_cast<double>(rows)), positive_rows_(rows) {
  if (sample_weight.empty()) return;
  require(sample_weight.size() == rows, "sample_weight has ", sample_weight.size(), " values, but X has ",
          rows, " rows.");
  values_ = sample_weight.data();
  total_ = largest_ = 0;
  positive_rows_ = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    const double weight = values_[row];
    require(std::isfinite(weight), "sample_weight contains NaN or infinity at row ", row, ".");
    require(weight >= 0, "Negative values in sample_weight are not allowed: row ", row, " has ", weight, ".");
    total_ += weight;
    largest_ = std::max(largest_, weight);
    positive_rows_ += weight > 0 ? 1 : 0;
  }
  require(total_ > 0, "Sample weights must contain at least one non-zero number: every weight is zero.");
  require(total_ <= kLargestTotalWeight, "sample_weight adds up to more than ", kLargestTotalWeight,
          ": scale it down.");
}

}  // namespace covey
