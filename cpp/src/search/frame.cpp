#include "search/frame.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/rows.hpp"
#include "core/team.hpp"
#include "search/sample.hpp"

namespace covey {
namespace {

constexpr std::size_t kSampleRows = 9;
constexpr double kLargestBound = 1e18;
constexpr double kBoundUnderflow = 1e-15;

}  // namespace

simd::FramedRows FramedBuffer::reserve(std::size_t rows, std::size_t stride) {
  if (values_.size() < rows * stride + simd::kMaxLanes)
    values_ = Buffer<float>(rows * stride + simd::kMaxLanes);
  if (norms_.size() < rows + simd::kMaxLanes) norms_ = Buffer<float>(rows + simd::kMaxLanes);
  return {values_.data(), norms_.data(), stride};
}

Frame::Frame(const DataView& sample, bool serves_float32, std::vector<double> middle)
    : cols_(sample.cols()),
      origin_(round_up(sample.cols(), simd::kernels<simd::ScreenKernels>().lanes)),
      float_origin_(origin_.size()),
      // In units of 2^-24: 2 a column for the running sum, 1/4 for the norms, and rounding into the frame.
      error_(static_cast<float>(2.5 * static_cast<double>(sample.cols()) + 20) * 0x1p-24F) {
  const Matrix<double> rows = take_rows(sample, sample_rows(sample.rows()));
  if (middle.empty()) middle = median_of_nine(rows);

  double spread = 0;
  for (std::size_t j = 0; j < rows.cols; ++j) {
    constexpr double largest = std::numeric_limits<float>::max();
    float_origin_[j] = static_cast<float>(std::clamp(middle[j], -largest, largest));
    origin_[j] = serves_float32 ? float_origin_[j] : middle[j];
    for (std::size_t i = 0; i < kSampleRows; ++i)
      spread = std::max(spread, std::abs(rows(i, j) - origin_[j]));
  }
  // The cap keeps the scale a float32, and keeps the screen from telling apart distances whose squares
  // underflow in the reference.
  const int most = serves_float32 ? 100 : 400;
  if (spread > 0) scale_ = std::ldexp(1.0, std::clamp(-std::ilogb(spread), -most, most));
}

Frame Frame::without_origin() const {
  Frame copy = *this;
  copy.origin_.assign(stride(), 0);
  copy.float_origin_.assign(stride(), 0);
  return copy;
}

std::vector<std::size_t> Frame::sample_rows(std::size_t rows) {
  std::vector<std::size_t> picks(kSampleRows);
  for (std::size_t i = 0; i < kSampleRows; ++i) picks[i] = (2 * i + 1) * rows / (2 * kSampleRows);
  return picks;
}

float Frame::upper_bound(double squared) const {
  const double distance = std::sqrt(squared) * scale_ * (1 + 0x1p-22) + kBoundUnderflow;
  return distance < kLargestBound ? static_cast<float>(distance) : std::numeric_limits<float>::infinity();
}

float Frame::lower_bound(double squared) const {
  return static_cast<float>(
      std::min(std::sqrt(squared) * scale_ * (1 - 0x1p-22) - kBoundUnderflow, kLargestBound));
}

}  // namespace covey
