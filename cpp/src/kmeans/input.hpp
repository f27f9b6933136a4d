// The checked input of a k-means fit, plain or bisecting.
#pragma once

#include <cstddef>

#include "core/team.hpp"
#include "core/weights.hpp"
#include "covey/kmeans.hpp"
#include "kmeans/columns.hpp"
#include "search/points.hpp"

namespace covey {

/// Checks the shape of the job, and that `row_bytes` a row and the centres fit in memory.
void check_job(const DataView& data, std::size_t n_clusters, double row_bytes);

/// A row of weight 0 counts as left out, so there must be enough of the others.
void check_positive_rows(std::size_t rows, std::size_t n_clusters);
Weights checked_weights(Span<double> sample_weight, std::size_t rows, std::size_t n_clusters);

void check_stopping_rule(std::size_t max_iter, double tol);

std::size_t count_runs(const KMeansOptions& options);

struct FitInput {
  FitInput(const DataView& data, const Weights& checked, CenterMetric metric, bool needs_variance,
           Team& team);

  /// From a sum of squared distances to the metric's inertia.
  double inertia_from(double squares) const { return points.scales == nullptr ? squares : squares / 2; }

  Weights weights;
  ScaledPoints points;
  ColumnSummary columns;
};

}  // namespace covey
