// Cholesky factors of one d × d matrix in C order. A factor is an upper triangular U for which U Uᵀ is the
// precision. Large matrices are worked a panel at a time, polling the team in between.
#pragma once

#include <cstddef>

#include "core/team.hpp"

namespace covey {

/// Returns false if the covariance is singular to within rounding, or its inverse overflows.
bool factor_covariance(const double* covariance, std::size_t cols, double* factor, Team& team);

/// The same, after raising the covariance's diagonal by the least share that works, to within a factor of 4.
bool factor_with_jitter(double* covariance, std::size_t cols, double* factor, Team& team);

/// Returns false if the precision is not positive definite.
bool factor_precision(const double* precision, std::size_t cols, double* factor, Team& team);

/// Writes `factor` times its transpose. The factor may be any square matrix, if `is_upper` says so.
void precision_of(const double* factor, std::size_t cols, bool is_upper, double* precision, Team& team);

void covariance_of(const double* factor, std::size_t cols, double* covariance, Team& team);

/// Turns standard normal draws into a draw with the factor's covariance.
void colour(const double* factor, std::size_t cols, double* draws);

}  // namespace covey
