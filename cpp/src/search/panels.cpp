#include "search/panels.hpp"

#include <algorithm>
#include <cstring>

#include "simd/measure_kernels.hpp"
#include "simd/pair_kernels.hpp"

namespace covey {

using simd::kPanelRows;

void pack_panel(const double* rows, std::size_t count, std::size_t cols, double* panel) {
  constexpr std::size_t kBand = 64;  // columns whose part of the panel stays in the nearest cache
  for (std::size_t first = 0; first < cols; first += kBand) {
    for (std::size_t lane = 0; lane < kPanelRows; lane += 2) {
      const double* row = rows + std::min(lane, count - 1) * cols;
      const double* next = rows + std::min(lane + 1, count - 1) * cols;
      for (std::size_t j = first, end = std::min(cols, first + kBand); j < end; ++j) {
        const double both[2] = {row[j], next[j]};
        std::memcpy(panel + j * kPanelRows + lane, both, sizeof both);
      }
    }
  }
}

template <class T>
void dots_with_panels(const MatrixView<double>& rows, const double* panels, std::size_t points, T* out,
                      std::size_t stride, Team& team) {
  constexpr std::size_t kTileRows = 48;
  double tile[kTileRows * kPanelRows];
  for (std::size_t first = 0; first < points; first += kPanelRows, team.poll()) {
    for (std::size_t begin = 0; begin < rows.rows; begin += kTileRows) {
      const std::size_t count = std::min(kTileRows, rows.rows - begin);
      simd::kernels<simd::PairKernels>().dots(rows.row(begin), count, rows.cols, panels + first * rows.cols,
                                              tile, kPanelRows);
      for (std::size_t i = 0; i < count; ++i) {
        const double* dots = tile + i * kPanelRows;
        std::transform(dots, dots + std::min(kPanelRows, points - first), out + (begin + i) * stride + first,
                       [](double dot) { return static_cast<T>(dot); });
      }
    }
  }
}

template void dots_with_panels(const MatrixView<double>&, const double*, std::size_t, float*, std::size_t,
                               Team&);
template void dots_with_panels(const MatrixView<double>&, const double*, std::size_t, double*, std::size_t,
                               Team&);

Buffer<double> pack_panels(const MatrixView<double>& rows, Team& team) {
  Buffer<double> panels(round_up(rows.rows, kPanelRows) * rows.cols);
  const Blocks blocks{rows.rows, round_up(rows_per_task(4 * rows.cols), kPanelRows)};
  team.for_blocks(blocks, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (; begin < end; begin += kPanelRows)
      pack_panel(rows.row(begin), std::min(kPanelRows, end - begin), rows.cols, &panels[begin * rows.cols]);
  });
  return panels;
}

void reduced_to_panel(const Geometry& geometry, const double* rows, std::size_t count, std::size_t cols,
                      const double* panel, double* out, std::size_t stride, Rounding rounding) {
  const Norm norm = geometry.norm();
  if (!geometry.has_norm() || norm == Norm::lp) {
    return simd::kernels<simd::MeasureKernels>().from_rows(geometry.gauge(cols), rows, count, panel, out,
                                                           stride);
  }
  const auto& kernels = simd::kernels<simd::PairKernels>();
  const bool is_fused = norm == Norm::l2 && rounding == Rounding::fused;
  (is_fused ? kernels.fused_l2 : kernels.exact[static_cast<int>(norm)])(rows, count, cols, panel, out,
                                                                        stride);
}

}  // namespace covey
