// The runs of EM, whether the rows are in this process or spread over machines.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>

#include "core/team.hpp"
#include "covey/mixture.hpp"
#include "mixture/update.hpp"

namespace covey {

/// What a fit asks of its rows.
struct MixtureRows {
  std::function<Summary(const Mixture&, const Anchors&)> summarise;
  /// With full squares.
  std::function<Moments()> overall_moments;
  /// Weights, means and covariances, without factors.
  std::function<Mixture(Updater&)> draw_start;
  /// The function of that name in thin_axes.hpp, over all the rows.
  std::function<std::vector<double>(const Matrix<double>&, const Mixture&)> scatter_along;
};

/// Small weights are scaled up, so that a component counts as starved only beside the others.
inline double weight_scale_for(double largest_weight) { return 1 / std::min(largest_weight, 1.0); }

/// These two read only the shape of `outline`, which is that of all the rows together. Memory is
/// needed for the rows `at_hand`.
void check_mixture_job(const DataView& outline, const DataView& at_hand,
                       const GaussianMixtureOptions& options, const Team& team);

/// The best run of a checked job, without labels.
GaussianMixtureResult fit_mixture(const DataView& outline, const MixtureRows& rows,
                                  const GaussianMixtureOptions& options, Team& team);

}  // namespace covey
