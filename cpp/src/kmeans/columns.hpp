#pragma once

#include <vector>

#include "core/team.hpp"
#include "core/weights.hpp"
#include "search/points.hpp"

namespace covey {

struct ColumnSummary {
  /// The weighted variance, averaged over the columns.
  double mean_variance = 0;
  /// What cluster sums are taken about: a value of the column where it lies far from zero, such as a
  /// timestamp. Elsewhere it is zero, so that whole numbers add up exactly.
  std::vector<double> origin;
};

/// The weighted sums of dense columns about `pivot`, then their sums of squares, and then a positive number
/// for each column far from zero that has a value which the pivot would swamp. Those of different rows add
/// up.
std::vector<double> column_moments(const Points& points, const Weights& weights,
                                   const std::vector<double>& pivot, bool are_all_rows, Team& team);

/// From the moments of all the rows about the heaviest one.
ColumnSummary summary_from(const std::vector<double>& moments, const std::vector<double>& pivot,
                           double total_weight);

/// Checks the points' values too, in the same pass, unless working out their scales already has.
ColumnSummary summarise_columns(const Points& points, const Weights& weights, bool needs_variance,
                                Team& team);

}  // namespace covey
