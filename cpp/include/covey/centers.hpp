// Points against a fixed set of centres: what a fitted model's predict, transform and score come down to.
#pragma once

#include <cstdint>
#include <vector>

#include "covey/execution.hpp"
#include "covey/views.hpp"

namespace covey {

/// The index of each row's nearest centre, the lowest among equals.
std::vector<std::int32_t> nearest_centers(const DataView& points, const DataView& centers,
                                          const Execution& execution = {});

/// The weighted sum of squared distances from the rows to their nearest centres.
double inertia(const DataView& points, const DataView& centers, Span<double> sample_weight = {},
               const Execution& execution = {});

/// Writes the Euclidean distance from every row to every centre: `points.rows()` by `centers.rows()` values
/// in C order. The arithmetic is float32 only where the points, the centres and `out` all are.
void center_distances(const DataView& points, const DataView& centers, double* out,
                      const Execution& execution = {});
void center_distances(const DataView& points, const DataView& centers, float* out,
                      const Execution& execution = {});

}  // namespace covey
