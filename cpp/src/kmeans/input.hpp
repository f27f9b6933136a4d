// The checked input of a k-means fit, plain or bisecting, and the starts drawn from it.
#pragma once

#include <cstddef>

#include "core/buffer.hpp"
#include "core/random.hpp"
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
  double inertia_from(double squares) const { return scales.empty() ? squares : squares / 2; }

  Weights weights;
  Buffer<double> scales;
  Points points;
  ColumnSummary columns;
};

/// The caller's centres, checked, and under cosine scaled to unit length.
Matrix<double> given_start(const DataView& start, const Points& points, std::size_t n_clusters);

Matrix<double> drawn_start(KMeansInit init, const Points& points, const Weights& weights,
                           std::size_t n_clusters, bool reports_progress, Random& random, Team& team);

/// The centres of sparse rows can take gigabytes, too many to fill between two polls. So they start as a
/// matrix without rows, and grow.
Matrix<double> room_for_centers(std::size_t count, std::size_t cols);
void append_centers(const Matrix<double>& more, Matrix<double>& centers, Team& team);

}  // namespace covey
