// Variances that a covariance matrix is too coarse to hold.
//
// Across collinear columns the variance is `reg_covar` or little more, but in the matrix it is a difference
// of entries that are rounded at the scale of the data. The factor, and with it the likelihood, would be
// noise. The factor does find the direction of such a thin axis, so one more pass projects the rows on it
// before squaring them, and the factor is rescaled by what that measures.
#pragma once

#include <functional>
#include <vector>

#include "core/team.hpp"
#include "covey/mixture.hpp"
#include "mixture/summarise.hpp"

namespace covey {

/// A row of `axes` holds a component's number, its mean and a direction; they come in order of component.
/// For each component that has m of them, returns its mass and then the m × m sums of the products of the
/// rows' offsets along them, under the responsibilities that `model` gives. Sums over different rows add up.
std::vector<double> scatter_along(const Matrix<double>& axes, const WeightedRows& rows, const Mixture& model,
                                  Team& team);

/// Corrects the factors of `model` along its thin axes. `scatter` is called only if it has any.
void measure_thin_axes(Mixture& model, double reg_covar,
                       const std::function<std::vector<double>(const Matrix<double>&)>& scatter, Team& team);

/// For a start, whose responsibilities are gone: raises the variances along thin axes by their rounding
/// error, so that luck cannot make it seem better than the round that follows.
void widen_thin_axes(Mixture& model, Team& team);

}  // namespace covey
