#pragma once

#include <cstddef>
#include <cstdint>

#include "core/team.hpp"
#include "covey/views.hpp"

namespace covey {

/// `count` k-means centres of one class's rows, which are contiguous and more than `count`.
Matrix<double> class_centers(const MatrixView<double>& rows, Span<double> sample_weight, std::size_t count,
                             std::uint32_t seed, Team& team);

}  // namespace covey
