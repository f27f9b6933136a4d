#pragma once

#include <cstddef>
#include <limits>

#include "kmeans/assigned_rows.hpp"
#include "kmeans/lloyd.hpp"
#include "kmeans/totals.hpp"

namespace covey {

/// Serves one run.
class Relocator {
 public:
  /// The totals if each empty cluster took one of the rows that lie farthest from their centres, as in
  /// scikit-learn. The labels stay as they are, and so do the running totals that go with them.
  ClusterTotals with_empty_clusters_filled(const ClusterTotals& totals, const LloydJob& job,
                                           const Matrix<double>& centers, AssignedRows& rows);

 private:
  bool may_look_by_column(std::size_t empty);

  std::size_t fewest_empty_ = std::numeric_limits<std::size_t>::max();
  std::size_t looks_without_progress_ = 0;
};

}  // namespace covey
