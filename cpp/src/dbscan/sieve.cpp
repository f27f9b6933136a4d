#include "dbscan/sieve.hpp"

#include <algorithm>
#include <cmath>

#include "search/sample.hpp"

namespace covey::density {
namespace {

constexpr std::size_t kLeastColumns = 16;
constexpr std::size_t kLeastRows = 256;
constexpr std::size_t kSampleRows = 32;
// The most that rounding may change a distance by, as a share of the radius.
constexpr double kTolerableError = 0.02;

}  // namespace

std::optional<Sieve> Sieve::of(const FlatTree<float>& tree, const Shell& shell, Team& team) {
  const std::size_t cols = tree.cols();
  Sieve sieve;
  if (sieve.kernels_->scan == nullptr || shell.norm != Norm::l2 || cols < kLeastColumns ||
      tree.rows() < kLeastRows)
    return std::nullopt;
  Matrix<float> sample(kSampleRows, cols);
  const std::vector<std::size_t> picks = sample_rows(tree.rows(), kSampleRows);
  for (std::size_t i = 0; i < kSampleRows; ++i) {
    for (std::size_t j = 0; j < cols; ++j) sample(i, j) = tree.coordinate(picks[i], j);
  }
  const std::vector<double> origin = middle_of(sample);
  const double radius = std::max(1.3 * sampled_radius(sample, origin, 0.9), shell.outer);
  sieve.origin_.assign(origin.begin(), origin.end());
  sieve.scale_ = static_cast<float>(simd::kSieveRadius / radius);
  // Each of two points is moved by float32's rounding, and then by up to half a step in each column.
  sieve.error_ = 2 * simd::kSieveRadius * summing_error<float>(cols) + std::sqrt(cols);
  if (!(sieve.error_ < kTolerableError * shell.outer * sieve.scale_)) return std::nullopt;
  sieve.panels_.resize(tree.leaves() * sieve.panel_size());
  const Blocks blocks{tree.leaves(), rows_per_task(kLeafRows * cols)};
  team.for_blocks(blocks, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t leaf = begin; leaf < end; ++leaf)
      sieve.coarsen(tree.panel(leaf), &sieve.panels_[leaf * sieve.panel_size()]);
  });
  return sieve;
}

void Sieve::scan(const simd::Ball<float>& ball, const std::int32_t* from, Mask rows, std::size_t leaf,
                 Mask lanes, simd::Scan& out) const {
  const auto squared = [](double radius) {
    return radius > 0 ? static_cast<std::int32_t>(std::min(radius * radius, 0x1p31 - 2)) : -1;
  };
  const double inner = std::sqrt(std::max(double{ball.inner}, 0.0)) * scale_ - error_;
  const double outer = std::sqrt(double{ball.outer}) * scale_ + error_;
  kernels_->scan({ball.cols, squared(inner), squared(outer) + 1}, from, rows, panel(leaf), lanes, out);
}

}  // namespace covey::density
