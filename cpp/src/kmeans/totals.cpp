#include "kmeans/totals.hpp"

#include <algorithm>
#include <cmath>

namespace covey {

ClusterTotals::ClusterTotals(std::size_t clusters, const std::vector<double>& origin)
    : origin_(&origin), totals_(clusters * width()), is_touched_(clusters) {}

void ClusterTotals::absorb(ClusterTotals& changes) {
  for (const std::uint32_t cluster : changes.touched_) {
    touch(cluster);
    double* totals = totals_.data() + cluster * width();
    std::transform(totals, totals + width(), changes.totals_.data() + cluster * width(), totals,
                   std::plus<>());
    // An emptied cluster forgets its rounding errors.
    if (rows(cluster) == 0) std::fill_n(totals, width(), 0.0);
  }
  changes.clear();
}

void ClusterTotals::clear() {
  for (const std::uint32_t cluster : touched_) is_touched_[cluster] = 0;
  touched_.clear();
}

bool ClusterTotals::has_cancelled() const {
  constexpr double kTolerated = 4096;
  return std::any_of(touched_.begin(), touched_.end(), [&](std::size_t cluster) {
    if (rows(cluster) == 0) return false;
    const double* sums = totals_.data() + cluster * width();
    const double needed = tally(cluster, simd::kDepartedMass) / kTolerated;
    double mass = 0;
    for (std::size_t j = 0; j < cols() && mass < needed; ++j) mass += std::abs(sums[j]);
    return mass < needed || weight(cluster) < tally(cluster, simd::kDepartedWeight) / kTolerated;
  });
}

void ClusterTotals::write_mean(std::size_t cluster, double* mean) const {
  const double* sums = totals_.data() + cluster * width();
  const double total = weight(cluster);
  for (std::size_t j = 0; j < cols(); ++j) mean[j] = (*origin_)[j] + sums[j] / total;
}

void ClusterTotals::start(std::size_t cluster) {
  is_touched_[cluster] = 1;
  touched_.push_back(static_cast<std::uint32_t>(cluster));
  std::fill_n(totals_.data() + cluster * width(), width(), 0.0);
}

}  // namespace covey
