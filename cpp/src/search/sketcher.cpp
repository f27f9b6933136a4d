#include "search/sketcher.hpp"

#include <algorithm>
#include <cmath>

#include "core/rows.hpp"
#include "search/principal_axes.hpp"
#include "search/sample.hpp"

namespace covey {
namespace {

constexpr std::size_t kMostColumns = 256;
constexpr std::size_t kSamplesPerAxis = 5;
constexpr std::size_t kTrialRows = 64;
constexpr double kLeastKeptShare = 0.5;

// Rows about the frame's origin.
Matrix<double> sample_of(const Points& points, const Frame& frame, std::size_t count, std::size_t skipped) {
  return centered(points.take(sample_rows(points.rows(), count, skipped)), frame.origin(), frame.scale());
}

std::size_t sketch_length(std::size_t cols) { return std::min((cols / 4 + 24) / 32 * 32, kMostColumns); }

// One value of a sketch is left for what the axes miss.
Matrix<double> axes_for(const Points& points, const Frame& frame, std::size_t length, Team& team) {
  return principal_axes(sample_of(points, frame, kSamplesPerAxis * length, 0), length - 1, team);
}

// Of the rows' squared lengths.
double kept_share(const Matrix<double>& rows, const Matrix<double>& axes, Team& team) {
  const Matrix<double> kept = products(rows, axes, team);
  double sum = 0;
  for (std::size_t i = 0; i < rows.rows; ++i) {
    const double whole = dot(rows.row(i), rows.row(i), rows.cols);
    sum += whole > 0 ? dot(kept.row(i), kept.row(i), kept.cols) / whole : 0;
  }
  return sum / static_cast<double>(rows.rows);
}

}  // namespace

// Drawing a sketch costs as much as meeting `length` centres, and finding the axes as much as drawing 80
// `length`.
bool Sketcher::may_pay(std::size_t rows, std::size_t centers, std::size_t cols) {
  const std::size_t length = sketch_length(cols);
  return centers >= 3 * length && rows * centers >= 600 * length * length;
}

std::optional<Sketcher> Sketcher::of(const Points& points, const Frame& frame, std::size_t centers,
                                     Team& team) {
  if (!may_pay(points.rows(), centers, points.cols())) return std::nullopt;
  const std::size_t length = sketch_length(points.cols());
  const Matrix<double> axes = axes_for(points, frame, length, team);
  const Matrix<double> trial = sample_of(points, frame, kTrialRows, kSamplesPerAxis * length);
  if (!(kept_share(trial, axes, team) >= kLeastKeptShare)) return std::nullopt;
  return Sketcher(axes, frame);
}

Sketcher::Sketcher(const Points& points, const Frame& frame, std::size_t cols, Team& team)
    : Sketcher(axes_for(points, frame, cols, team), frame) {}

Sketcher::Sketcher(const Matrix<double>& axes, const Frame& frame)
    : cols_(axes.rows + 1),
      row_words_(ceil_div(axes.cols, 2)),
      rounding_(frame.coarse_error()),
      // Rounding the axes to 16 bits lets them lengthen a vector by up to this.
      shrinking_(1 /
                 (1.0001F + 0.51F * std::sqrt(static_cast<float>(cols_ * axes.cols)) / simd::kCoarseLength)),
      axes_(cols_ * (simd::kPanelHeader + row_words_)) {
  const auto& kernels = simd::kernels<simd::ScreenKernels>();
  const Frame unmoved(Matrix<double>(1, axes.cols), false);
  FramedBuffer scratch;
  FramedBuffer coarse;
  for (std::size_t first = 0; first < axes.rows; first += kernels.lanes) {
    const auto some = simd::pick_all(axes.view().slice(first, std::min(axes.rows, first + kernels.lanes)));
    const simd::FramedRows room = coarse.reserve(some.count, round_up(row_words_, kernels.lanes));
    kernels.coarse.pack_panel(unmoved.coarsen(some, scratch, room), some.count, row_words_, 0,
                              &axes_[first * (simd::kPanelHeader + row_words_)]);
  }
}

void Sketcher::draw(const simd::FramedRows& coarse_rows, std::size_t count, FramedBuffer& scratch,
                    const simd::FramedRows& out) const {
  const auto& kernels = simd::kernels<simd::ScreenKernels>();
  const simd::FramedRows sketches = scratch.reserve(count, cols_);
  simd::kernels<simd::ElkanKernels>().sketch(
      coarse_rows, count, {axes_.data(), cols_ / kernels.lanes, row_words_, 2.1F * rounding_}, shrinking_,
      sketches);
  kernels.coarsen(sketches, count, cols_, out);
}

}  // namespace covey
