#include "kmeans/sketcher.hpp"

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
  Matrix<double> sample = points.take(sample_rows(points.rows(), count, skipped));
  for (std::size_t i = 0; i < sample.rows; ++i) {
    for (std::size_t j = 0; j < sample.cols; ++j)
      sample(i, j) = (sample(i, j) - frame.origin()[j]) * frame.scale();
  }
  return sample;
}

}  // namespace

std::optional<Sketcher> Sketcher::of(const Points& points, const Frame& frame, std::size_t centers,
                                     Team& team) {
  // Drawing a sketch costs as much as meeting `cols` centres, and finding the axes as much as drawing 80
  // `cols`.
  const std::size_t cols = std::min((points.cols() / 4 + 24) / 32 * 32, kMostColumns);
  if (centers < 3 * cols || points.rows() * centers < 600 * cols * cols) return std::nullopt;
  Sketcher sketcher(points, frame, cols, team);
  return sketcher.kept_share_ >= kLeastKeptShare ? std::optional(std::move(sketcher)) : std::nullopt;
}

Sketcher::Sketcher(const Points& points, const Frame& frame, std::size_t cols, Team& team)
    : cols_(cols),
      row_words_(ceil_div(points.cols(), 2)),
      rounding_(frame.coarse_error()),
      // Rounding the axes to 16 bits lets them lengthen a vector by up to this.
      shrinking_(
          1 / (1.0001F + 0.51F * std::sqrt(static_cast<float>(cols * points.cols())) / simd::kCoarseLength)),
      axes_(cols * (simd::kPanelHeader + row_words_)) {
  const std::size_t samples = kSamplesPerAxis * cols;
  const Matrix<double> axes = principal_axes(sample_of(points, frame, samples, 0), cols - 1, team);
  const Matrix<double> trial = sample_of(points, frame, kTrialRows, samples);
  const Matrix<double> kept = products(trial, axes, team);
  kept_share_ = 0;
  for (std::size_t i = 0; i < kTrialRows; ++i) {
    const double whole = dot(trial.row(i), trial.row(i), trial.cols);
    kept_share_ += whole > 0 ? dot(kept.row(i), kept.row(i), kept.cols) / whole / kTrialRows : 0;
  }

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
