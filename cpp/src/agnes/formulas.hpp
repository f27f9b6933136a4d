// The seven linkages as updates of a cost (Lance and Williams 1967).
#pragma once

#include <algorithm>

#include "covey/agnes.hpp"

namespace covey::hierarchy {

/// These three are defined by Euclidean centres, and their costs are squared distances.
constexpr bool uses_centers(Linkage linkage) {
  return linkage == Linkage::ward || linkage == Linkage::centroid || linkage == Linkage::median;
}

constexpr bool is_mean(Linkage linkage) {
  return linkage == Linkage::average || linkage == Linkage::weighted;
}

/// Whether a union is never nearer to a third cluster than the nearer of its parts.
constexpr bool is_reducible(Linkage linkage) {
  return linkage != Linkage::centroid && linkage != Linkage::median;
}

/// The union of clusters a and b.
struct Union {
  Union() = default;
  Union(Linkage linkage, double weight_a, double weight_b, double merge_cost)
      : weight(weight_a + weight_b), cost(merge_cost) {
    if (linkage == Linkage::weighted || linkage == Linkage::median) return;
    share_a = weight_a / weight;
    share_b = weight_b / weight;
  }

  /// Its cost to a third cluster, given those of its parts.
  double cost_to(Linkage linkage, double from_a, double from_b, double third_weight) const {
    if (linkage == Linkage::single) return std::min(from_a, from_b);
    if (linkage == Linkage::complete) return std::max(from_a, from_b);
    const double mean = share_a * from_a + share_b * from_b;
    if (linkage == Linkage::ward) {
      return mean + (share_b * from_a + share_a * from_b - cost) * (third_weight / (weight + third_weight));
    }
    return uses_centers(linkage) ? mean - share_a * share_b * cost : mean;
  }

  double weight = 0;
  double cost = 0;
  double share_a = 0.5;
  double share_b = 0.5;
};

/// Ward's cost is the squared distance between two centres over the sum of their two leverages.
inline double leverage_of(Linkage linkage, double weight) {
  return linkage == Linkage::ward ? 0.5 / weight : 0.5;
}

}  // namespace covey::hierarchy
