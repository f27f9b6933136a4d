#include "search/expanded_distances.hpp"

#include <algorithm>
#include <cmath>

#include "core/checks.hpp"
#include "core/floats.hpp"
#include "search/pair_tiles.hpp"
#include "search/sample.hpp"
#include "simd/center_kernels.hpp"
#include "simd/pair_kernels.hpp"

namespace covey {
namespace {

// A square below this share of the two norms has lost more than six bits.
constexpr double kLeastShare = 0x1p-6;
constexpr double kUnderflow = 1e-280;

}  // namespace

ExpandedDistances::ExpandedDistances(const Matrix<double>& centers, Team& team)
    : centers_(centers),
      origin_(middle_of(centers)),
      panels_(round_up(centers.rows, simd::kPanelRows) * centers.cols),
      norms_(centers.rows) {
  PerWorker<Scratch> scratches(team.size());
  team.for_blocks({centers.rows, simd::kPanelRows},
                  [&](std::size_t begin, std::size_t end, std::size_t worker) {
                    const MatrixView<double> moved =
                        move(simd::pick_all(centers.view().slice(begin, end)), scratches[worker]);
                    pack_panel(moved.data, moved.rows, moved.cols, &panels_[begin * centers.cols]);
                    std::copy_n(scratches[worker].norms.data(), moved.rows, &norms_[begin]);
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

bool ExpandedDistances::write(const simd::PickedRows<double>& rows, bool half_squares, double* out,
                              Scratch& scratch, Team& team) const {
  const std::size_t count = centers_.rows;
  const MatrixView<double> moved = move(rows, scratch);
  const auto is_usable = [](double norm) { return norm < kLargestValue * kLargestValue; };
  if (!std::all_of(scratch.norms.begin(), scratch.norms.end(), is_usable)) return false;
  dots_with_panels(moved, panels_.data(), count, out, team);

  scratch.rows.clear();
  scratch.centers.clear();
  for (std::uint32_t i = 0; i < rows.count; ++i) {
    double* squares = out + i * count;
    const double own = scratch.norms[i];
    const auto margin = [&](std::size_t c) {
      return squares[c] - ((own + norms_[c]) * kLeastShare + kUnderflow);
    };
    std::int64_t signs = 0;  // Integer arithmetic vectorises on any processor.
    for (std::size_t c = 0; c < count; ++c) {
      squares[c] = own + norms_[c] - 2 * squares[c];
      signs |= bit_cast<std::int64_t>(margin(c));
    }
    for (std::size_t c = 0; signs < 0 && c < count; ++c) {
      if (margin(c) >= 0) continue;
      scratch.rows.push_back(i);
      scratch.centers.push_back(static_cast<std::int32_t>(c));
    }
  }
  const std::size_t again = scratch.rows.size();
  if (again > rows.count * count / 4) return false;
  scratch.squares.resize(again);
  simd::kernels<simd::CenterKernels<double>>().squared_to_own(
      simd::pick_from(rows, scratch.rows.data(), again), centers_.values.data(), scratch.centers.data(),
      scratch.squares.data());
  for (std::size_t pair = 0; pair < again; ++pair)
    out[scratch.rows[pair] * count + scratch.centers[pair]] = scratch.squares[pair];

  double* end = out + rows.count * count;
  if (half_squares) {
    std::transform(out, end, out, [](double square) { return square / 2; });
  } else {
    std::transform(out, end, out, [](double square) { return std::sqrt(square); });
  }
  return true;
}

}  // namespace covey
