// The directions in which a sample varies most, by subspace iteration (Halko, Martinsson and Tropp 2011).
#pragma once

#include <cstddef>

#include "core/team.hpp"
#include "covey/views.hpp"

namespace covey {

/// `count` rough axes of at least as many centred rows. They are orthonormal but for rounding, and for any
/// that are zero.
Matrix<double> principal_axes(Matrix<double> sample, std::size_t count, Team& team);

/// The dot product of each row of `a` with each row of `b`.
Matrix<double> products(const Matrix<double>& a, const Matrix<double>& b, Team& team);

double dot(const double* a, const double* b, std::size_t cols);

}  // namespace covey
