// Points against a fixed set of centres: what a fitted model's predict, transform and score come down to.
#pragma once

#include <cstdint>
#include <vector>

#include "covey/execution.hpp"
#include "covey/views.hpp"

namespace covey {

/// How far a row is from a centre.
enum class CenterMetric {
  euclidean,  ///< inertia adds up squared distances
  /// Rows count as scaled to unit length, and centres have unit length. A distance is 1 − cos, taken as half
  /// the squared distance between the two, and inertia adds up such distances.
  cosine,
};

/// A dense matrix of centres, with the metric that they were fitted under. A matrix converts to it.
struct Centers {
  /// `matrix` is a Matrix, a MatrixView or a DataView. It is not copied.
  template <class Dense>
  Centers(const Dense& matrix, CenterMetric fitted_under = CenterMetric::euclidean)
      : rows(matrix), metric(fitted_under) {}

  DataView rows;        ///< one centre a row
  CenterMetric metric;  ///< for distances to them
};

/// The index of each row's nearest centre, the lowest among equals.
std::vector<std::int32_t> nearest_centers(const DataView& points, const Centers& centers,
                                          const Execution& execution = {});

/// The weighted sum of squared distances from the rows to their nearest centres.
double inertia(const DataView& points, const Centers& centers, Span<double> sample_weight = {},
               const Execution& execution = {});

/// Writes the distance from every row to every centre: one row of `out`, in C order, for each row of
/// `points`. The arithmetic is float32 only where the points, the centres and `out` all are.
void center_distances(const DataView& points, const Centers& centers, double* out,
                      const Execution& execution = {});
void center_distances(const DataView& points, const Centers& centers, float* out,
                      const Execution& execution = {});

}  // namespace covey
