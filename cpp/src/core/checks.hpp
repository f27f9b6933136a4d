// Input checks, made once in the core for both languages. Some of the wording is what scikit-learn's
// estimator checks look for.
#pragma once

#include <cmath>
#include <cstddef>
#include <sstream>
#include <stdexcept>

#include "core/team.hpp"
#include "covey/views.hpp"

namespace covey {

/// Within these two, a weighted sum of squared differences over 10^7 columns cannot overflow.
constexpr double kLargestValue = 1e135;
constexpr double kLargestTotalWeight = 1e30;

/// Throws std::invalid_argument with the parts joined.
template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw std::invalid_argument(message.str());
}

template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) refuse(parts...);
}

/// For a parameter such as a tolerance.
void check_finite_and_not_negative(const char* name, double value);

/// At least one row and one column.
void check_shape(const DataView& points);

inline bool is_usable(double value) { return std::abs(value) <= kLargestValue; }

/// Throws BadValue for the first NaN, infinity or value beyond kLargestValue, and checks a sparse matrix's
/// structure. An algorithm that notices bad values in a pass of its own may call this only to report them.
void check_values(const DataView& points, Team& team);

/// Both of the above.
void check_points(const DataView& points, Team& team);

/// Checks a small dense matrix that is not the points, such as centres. Errors call it `name`.
void check_matrix(const DataView& matrix, const char* name);
/// The same, without reading its values.
void check_matrix_shape(const DataView& matrix, const char* name);

/// `check_matrix`, returning a float64 copy.
Matrix<double> checked_copy(const DataView& matrix, const char* name);

}  // namespace covey
