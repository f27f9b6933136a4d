// Float64 arithmetic between rows and panels: groups of `simd::kPanelRows` points, column after column.
#pragma once

#include <cstddef>

#include "core/buffer.hpp"
#include "core/team.hpp"
#include "search/space.hpp"

namespace covey {

enum class Rounding {
  reference,  ///< the bits of `Geometry::reduced`
  fused,      ///< faster, and the same but for rounding
};

/// Lays out up to `simd::kPanelRows` rows in C order as a panel. The last row fills the spare lanes.
void pack_panel(const double* rows, std::size_t count, std::size_t cols, double* panel);

/// All the rows, which are in C order, as one panel after another.
Buffer<double> pack_panels(const MatrixView<double>& rows, Team& team);

/// Writes the dot product of each row, in C order, with each of the `points` in `panels`: row i's go to
/// `out + i * stride`.
template <class T>
void dots_with_panels(const MatrixView<double>& rows, const double* panels, std::size_t points, T* out,
                      std::size_t stride, Team& team);

/// The reduced distances from `count` rows in C order to each point of a panel, under any built-in metric.
void reduced_to_panel(const Geometry& geometry, const double* rows, std::size_t count, std::size_t cols,
                      const double* panel, double* out, std::size_t stride,
                      Rounding rounding = Rounding::reference);

}  // namespace covey
