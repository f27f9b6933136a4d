#include "search/expanded_distances.hpp"

#include <algorithm>

#include "core/checks.hpp"
#include "core/floats.hpp"
#include "search/panels.hpp"
#include "search/sample.hpp"
#include "simd/center_kernels.hpp"
#include "simd/pair_kernels.hpp"

namespace covey {
namespace {

// A square below this share of the two norms has lost more than six bits.
constexpr double kLeastShare = 0x1p-6;
constexpr double kUnderflow = 1e-280;

}  // namespace

ExpandedDistances::ExpandedDistances(const MatrixView<double>& points, Team& team)
    : points_(points),
      origin_(middle_of(points)),
      panels_(round_up(points.rows, simd::kPanelRows) * points.cols),
      norms_(points.rows) {
  PerWorker<Scratch> scratches(team.size());
  const Blocks blocks{points.rows, round_up(rows_per_task(4 * points.cols), simd::kPanelRows)};
  team.for_blocks(blocks, [&](std::size_t begin, std::size_t end, std::size_t worker) {
    for (; begin < end; begin += simd::kPanelRows) {
      const MatrixView<double> moved = move(
          simd::pick_all(points.slice(begin, std::min(end, begin + simd::kPanelRows))), scratches[worker]);
      pack_panel(moved.data, moved.rows, moved.cols, &panels_[begin * points.cols]);
      std::copy_n(scratches[worker].norms.data(), moved.rows, &norms_[begin]);
    }
  });
}

MatrixView<double> ExpandedDistances::move(const simd::PickedRows<double>& rows, Scratch& scratch) const {
  scratch.moved.resize(rows.count * rows.cols);
  scratch.norms.resize(rows.count);
  simd::kernels<simd::CenterKernels<double>>().squared_to_own(rows, origin_.data(), nullptr,
                                                              scratch.norms.data());
  for (std::size_t i = 0; i < rows.count; ++i) {
    const double* row = rows.data + static_cast<std::ptrdiff_t>(i) * rows.stride;
    const double scale = rows.scales != nullptr ? rows.scales[i] : 1;
    std::transform(row, row + rows.cols, origin_.data(), &scratch.moved[i * rows.cols],
                   [scale](double value, double origin) { return value * scale - origin; });
  }
  return {scratch.moved.data(), rows.count, rows.cols};
}

bool ExpandedDistances::write_squares(const simd::PickedRows<double>& rows, RowRange to, double* out,
                                      std::size_t stride, Scratch& scratch, Team& team) const {
  const std::size_t count = to.size();
  const double* norms = &norms_[to.begin];
  dots_with_panels(move(rows, scratch), &panels_[to.begin * points_.cols], count, out, stride, team);

  const auto measure_listed = [&] {
    const std::size_t pairs = scratch.rows.size();
    scratch.squares.resize(pairs);
    simd::kernels<simd::CenterKernels<double>>().squared_to_own(
        simd::pick_from(rows, scratch.rows.data(), pairs), points_.row(to.begin), scratch.points.data(),
        scratch.squares.data());
    for (std::size_t pair = 0; pair < pairs; ++pair)
      out[scratch.rows[pair] * stride + scratch.points[pair]] = scratch.squares[pair];
    scratch.rows.clear();
    scratch.points.clear();
    team.poll();
  };
  for (std::uint32_t i = 0; i < rows.count; ++i) {
    double* squares = out + i * stride;
    const double own = scratch.norms[i];
    const auto margin = [&](std::size_t c) {
      return squares[c] - ((own + norms[c]) * kLeastShare + kUnderflow);
    };
    std::int64_t signs = 0;  // Integer arithmetic vectorises on any processor.
    for (std::size_t c = 0; c < count; ++c) {
      squares[c] = own + norms[c] - 2 * squares[c];
      signs |= bit_cast<std::int64_t>(margin(c));
    }
    for (std::size_t c = 0; signs < 0 && c < count; ++c) {
      if (margin(c) >= 0) continue;
      scratch.rows.push_back(i);
      scratch.points.push_back(static_cast<std::int32_t>(c));
    }
    if (scratch.rows.size() > rows_per_task(rows.cols)) measure_listed();
  }
  measure_listed();
  return std::all_of(scratch.norms.begin(), scratch.norms.end(),
                     [](double norm) { return norm < kLargestValue * kLargestValue; });
}

}  // namespace covey
