// The k-distance curve, and a radius for DBSCAN at its knee (Ester, Kriegel, Sander and Xu 1996).
#pragma once

#include <cstddef>
#include <vector>

#include "covey/execution.hpp"
#include "covey/metric.hpp"
#include "covey/views.hpp"

namespace covey {

/// Each row's distance to its k-th nearest row, counting itself as the first: the least eps at which it is a
/// core when `min_samples` is k. It is infinite where a sparse precomputed matrix has too few entries.
std::vector<double> k_distances(const DataView& points, std::size_t k, const Metric& metric = {},
                                const Execution& execution = {});

/// What `suggest_eps` returns.
struct EpsSuggestion {
  double eps = 0;  ///< the knee of the curve
  /// The k-distances in rising order.
  std::vector<double> curve;
};

/// `min_samples` is 2 or more. A curve with no distance above 0 and finite has no knee, and is refused.
EpsSuggestion suggest_eps(const DataView& points, std::size_t min_samples, const Metric& metric = {},
                          const Execution& execution = {});

}  // namespace covey
