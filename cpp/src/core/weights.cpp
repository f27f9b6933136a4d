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
  // Nothing can interrupt this pass, so it only counts, and a bad weight is looked for afterwards.
  double total = 0;
  double largest = 0;
  double least = kLargestTotalWeight;
  std::size_t heaviest = 0;
  std::size_t positive = 0;
  std::size_t negative = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    const double weight = sample_weight[row];
    total += weight;
    heaviest = weight > largest ? row : heaviest;
    least = std::min(least, weight > 0 ? weight : kLargestTotalWeight);
    largest = std::max(largest, weight);
    positive += weight > 0 ? 1 : 0;
    negative += weight < 0 ? 1 : 0;
  }
  total_ = total;
  largest_ = largest;
  least_positive_ = least;
  heaviest_ = heaviest;
  positive_rows_ = positive;
  for (std::size_t row = 0; (negative > 0 || !std::isfinite(total)) && row < rows; ++row) {
    const double weight = values_[row];
    require(std::isfinite(weight), "sample_weight contains NaN or infinity at row ", row, ".");
    require(weight >= 0, "Negative values in sample_weight are not allowed: row ", row, " has ", weight, ".");
  }
  require(total_ > 0, "Sample weights must contain at least one non-zero number: every weight is zero.");
  require(total_ <= kLargestTotalWeight, "sample_weight adds up to more than ", kLargestTotalWeight,
          ": scale it down.");
}

}  // namespace covey
