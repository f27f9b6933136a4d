// The steps of drawing rows, for a caller that has a stream of random numbers of its own.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/random.hpp"
#include "core/team.hpp"
#include "covey/views.hpp"

namespace covey {

/// Marsaglia's polar method, as in NumPy's `RandomState`: each pair of draws from [0, 1) gives two standard
/// normal values, or none. Returns how many it wrote. `out` has room for one for each draw.
std::size_t normals_from(Span<double> uniform, double* out);

/// The values of `standard_normal(count)`.
void fill_with_normals(double* values, std::size_t count, Random& random, Team& team);

/// Multiplies rows by their component's deviations and adds its mean. The first `counts[0]` rows belong to
/// component 0, and so on. The deviations have the shape of the means.
void place_rows(double* rows, Span<std::int64_t> counts, const MatrixView<double>& means,
                const double* deviations, Team& team);

}  // namespace covey
