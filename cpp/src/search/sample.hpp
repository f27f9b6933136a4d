// Quick looks at the data, which guide the choice of a method.
#pragma once

#include <cstddef>
#include <vector>

#include "covey/views.hpp"

namespace covey {

/// Well-spread rows, always the same ones. Skipping some gives a fresh sample.
std::vector<std::size_t> sample_rows(std::size_t rows, std::size_t count, std::size_t skipped = 0);

/// The rows less `origin`, times `scale`.
Matrix<double> centered(Matrix<double> rows, const double* origin, double scale = 1);

/// A rough median of each column of nine rows. Unlike a mean, it is not dragged away by an outlier.
std::vector<double> median_of_nine(const Matrix<double>& rows);

/// The same for a sample of the points.
std::vector<double> middle_of(const DataView& points);

/// The distance from `origin` that holds a share of a sample of the rows.
double sampled_radius(const DataView& points, const std::vector<double>& origin, double share = 1);

}  // namespace covey
