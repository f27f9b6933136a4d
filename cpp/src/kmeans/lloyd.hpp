#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <tuple>
#include <vector>

#include "core/team.hpp"
#include "core/weights.hpp"
#include "covey/kmeans.hpp"
#include "kmeans/assigned_rows.hpp"
#include "kmeans/assigner.hpp"
#include "search/points.hpp"

namespace covey {

/// Checked input and settings, shared by the runs of one fit.
struct LloydJob {
  Points points;  ///< with scales, the centres are kept at unit length
  const Weights& weights;
  const std::vector<double>& origin;  ///< from ColumnSummary
  std::size_t max_iter;
  /// A run stops once the centres' squared moves add up to this, or less.
  double least_shift;
  /// Whether to round the final centres to float32 before the rows get their final labels.
  bool float32_centers;
  /// Whether each round advances the team's progress, as a stage of its own.
  bool reports_rounds = true;
};

/// Moves `centers`, which `rows` goes by, until they stop, and returns the number of rounds. Of the job's
/// points it reads only whether they have scales, so they need not be those of `rows`.
std::size_t run_rounds(AssignedRows& rows, const LloydJob& job, Matrix<double>& centers, Team& team);

/// Runs of Lloyd's algorithm on one job.
class Lloyd {
 public:
  Lloyd(const LloydJob& job, Team& team) : job_(job), team_(team) {}

  LloydJob& job() { return job_; }

  /// The result's inertia is always a sum of squared distances, and `n_occupied` is not set.
  KMeansResult run(Matrix<double> centers);

  /// The same without the inertia, which takes a pass over the rows.
  KMeansResult converge(Matrix<double> centers);

  /// The strategy that suits the job.
  std::unique_ptr<Assigner> assigner_for(const Matrix<double>& centers);

 private:
  LloydJob job_;
  Team& team_;
  /// Built for the first run that filters boxes, and kept for the rest.
  std::tuple<std::optional<FlatTree<float>>, std::optional<FlatTree<double>>> trees_;
};

}  // namespace covey
