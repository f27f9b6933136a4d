#include "silhouette/clusters.hpp"

#include <numeric>
#include <unordered_map>

namespace covey::silhouette {

Clusters::Clusters(Span<std::int32_t> labels) : numbers_(labels.size()), order_(labels.size()), starts_(2) {
  std::unordered_map<std::int32_t, std::uint32_t> number_of;
  for (std::size_t row = 0; row < rows(); ++row) {
    const auto [entry, is_new] =
        number_of.try_emplace(labels[row], static_cast<std::uint32_t>(number_of.size()));
    if (is_new) starts_.push_back(0);
    numbers_[row] = entry->second;
    ++starts_[numbers_[row] + 2];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (std::size_t row = 0; row < rows(); ++row)
    order_[starts_[numbers_[row] + 1]++] = static_cast<std::uint32_t>(row);
  starts_.pop_back();
}

}  // namespace covey::silhouette
