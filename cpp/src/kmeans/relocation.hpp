#pragma once

#include "kmeans/assigned_rows.hpp"
#include "kmeans/lloyd.hpp"
#include "kmeans/totals.hpp"

namespace covey {

/// The totals if each empty cluster took one of the rows that lie farthest from their centres, as in
/// scikit-learn. The labels stay as they are, and so do the running totals that go with them.
ClusterTotals with_empty_clusters_filled(const ClusterTotals& totals, const LloydJob& job,
                                         const Matrix<double>& centers, AssignedRows& rows);

}  // namespace covey
