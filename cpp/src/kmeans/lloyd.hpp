#pragma once

#include <cstddef>

#include "core/team.hpp"
#include "core/weights.hpp"
#include "covey/kmeans.hpp"
#include "kmeans/columns.hpp"

namespace covey {

/// Checked input, shared by the runs of one fit.
struct LloydJob {
  DataView points;
  const Weights& weights;
  const ColumnSummary& columns;
  std::size_t max_iter;
  double tol;
};

/// One run of Lloyd's algorithm from `centers`.
KMeansResult lloyd(const LloydJob& job, Matrix<double> centers, Team& team);

}  // namespace covey
