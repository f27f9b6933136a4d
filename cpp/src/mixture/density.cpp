#include "mixture/density.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/rows.hpp"
#include "mixture/model.hpp"

namespace covey {
namespace {

constexpr double kLog2TwoPi = 2.651496129472319;
constexpr double kHalfLog2E = 0.7213475204444817;  // takes a squared Mahalanobis distance to base 2

// The base-2 logarithm of a product, with one logarithm for many values.
double log2_product(const double* values, std::size_t count, std::size_t stride) {
  double sum = 0;
  double product = 1;
  for (std::size_t i = 0; i < count; ++i) {
    const double next = product * values[i * stride];
    if (next > 1e-300 && next < 1e300) {
      product = next;
    } else {
      sum += std::log2(std::exchange(product, values[i * stride]));
    }
  }
  return sum + std::log2(product);
}

}  // namespace

Density::Density(const MixtureView& model, std::size_t rows, Team& team)
    : block_shape_(model.means.rows(), model.means.cols(), !CovarianceShape(model).has_matrices),
      constants_(model.means.rows()),
      means_(components(), model.means.cols()) {
  copy_rows(model.means, 0, components(), means_.row(0));
  const CovarianceShape shape(model);
  const CovarianceType type = model.covariance_type;
  const std::size_t cols = shape.cols;
  const std::size_t size = shape.has_matrices ? cols * (cols + 1) / 2 : shape.size;
  const double root = std::sqrt(kHalfLog2E);
  scales_.resize(shape.count * size);
  std::vector<double> log_determinants(shape.count);
  team.for_blocks(
      {shape.count, rows_per_task(2 * size)}, [&](std::size_t begin, std::size_t end, std::size_t) {
        for (std::size_t c = begin; c < end; ++c) {
          const double* factor = &model.precisions_cholesky[c * shape.size];
          double* scales = &scales_[c * size];
          if (shape.has_matrices) kernels_.pack_triangle(factor, cols, root, scales);
          if (type == CovarianceType::diag)
            std::transform(factor, factor + cols, scales, [&](double value) { return value * root; });
          if (type == CovarianceType::spherical) *scales = *factor * *factor * kHalfLog2E;
          log_determinants[c] = size == 1 ? static_cast<double>(cols) * std::log2(*factor)
                                          : log2_product(factor, cols, shape.has_matrices ? cols + 1 : 1);
        }
      });
  for (std::size_t c = 0; c < components(); ++c) {
    constants_[c] = std::log2(model.weights[c]) + log_determinants[c % shape.count] -
                    static_cast<double>(cols) / 2 * kLog2TwoPi;
  }
  score_ = shape.has_matrices             ? kernels_.score_full
           : type == CovarianceType::diag ? kernels_.score_diag
                                          : kernels_.score_spherical;
  scale_stride_ = type == CovarianceType::tied ? 0 : size;
  component_cost_ = size + cols;
  if (type == CovarianceType::tied && components() > 1 && whiten_means(model, team)) {
    whitener_ = std::exchange(scales_, Buffer<double>(1, 1.0));
    score_ = kernels_.score_spherical;
    component_cost_ = cols;
  }
  if (!block_shape_.keeps_rows) return;
  const bool is_diag = type == CovarianceType::diag;
  const auto& long_rows = simd::kernels<simd::LongRowKernels>();
  long_rows_ = is_diag ? &long_rows.diag : &long_rows.spherical;
  if (ComponentScreen::may_pay(rows, components(), cols) &&
      !screen_.emplace(gaussians_from(0), means_.view(), is_diag, team).is_usable()) {
    screen_.reset();
  }
}

// Returns false, and changes nothing, if the means lie so far apart that whitened rows would lose precision.
bool Density::whiten_means(const MixtureView& model, Team& team) {
  constexpr double kFarthest = 0x1p14;
  const std::size_t cols = means_.cols;
  const auto heaviest = std::max_element(model.weights.begin(), model.weights.end()) - model.weights.begin();
  const double* origin = means_.row(static_cast<std::size_t>(heaviest));
  const double root = std::sqrt(kHalfLog2E);
  Matrix<double> whitened(components(), cols);
  for (std::size_t c = 0; c < components(); ++c) {
    team.poll();
    double* mean = whitened.row(c);
    for (std::size_t i = 0; i < cols; ++i) {
      const double gap = (means_(c, i) - origin[i]) * root;
      for (std::size_t j = i; j < cols; ++j) mean[j] += gap * model.precisions_cholesky[i * cols + j];
      if (!(std::abs(mean[i]) < kFarthest)) return false;
    }
  }
  origin_.assign(origin, origin + cols);
  means_ = std::move(whitened);
  return true;
}

std::size_t Density::row_cost() const {
  constexpr std::size_t kExponential = 24;
  return whitener_.size() + components() * (component_cost_ + kExponential) + 4 * means_.cols;
}

void Density::score(RowBlock& block, double reach, Team& team) const {
  if (screen_ && screen_->score(block, reach, team)) return;
  simd::RowTiles tiles = block.tiles;
  if (!whitener_.empty()) {
    tiles = block.spare_tiles();
    kernels_.whiten(block.tiles, origin_.data(), whitener_.data(), tiles);
  }
  const Blocks runs{components(), rows_per_task(component_cost_)};
  for (std::size_t run = 0; run < runs.number(); ++run) {
    if (run > 0) team.poll();
    const std::size_t c = runs.begin(run);
    const simd::ComponentTable scores{&block.at(c, 0), block.table.stride, runs.end(run) - c, tiles.rows};
    const simd::Upcoming upcoming = run == 0 ? block.upcoming : simd::Upcoming{};
    if (long_rows_ != nullptr) {
      long_rows_->score_all(simd::pick_all(block.rows()), gaussians_from(c), scores, upcoming);
    } else {
      score_(tiles, gaussians_from(c), scores, upcoming);
    }
  }
}

}  // namespace covey
