// A mixture laid out for the kernels that score rows.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/buffer.hpp"
#include "core/team.hpp"
#include "covey/mixture.hpp"
#include "mixture/block.hpp"
#include "mixture/component_screen.hpp"

namespace covey {

class Density {
 public:
  /// The model must be valid, with upper triangular factors. It is to score so many rows.
  Density(const MixtureView& model, std::size_t rows, Team& team);

  std::size_t components() const { return constants_.size(); }
  const BlockShape& block_shape() const { return block_shape_; }

  /// Roughly the multiply-adds that a row takes.
  std::size_t row_cost() const;

  /// Fills the block's table with scores: the base-2 logarithms of weight times density. A score
  /// more than `reach` below its row's best may come out as minus infinity.
  void score(RowBlock& block, double reach, Team& team) const;

 private:
  bool whiten_means(const MixtureView& model, Team& team);
  simd::Gaussians gaussians_from(std::size_t component) const {
    return {&constants_[component], means_.row(component), &scales_[component * scale_stride_],
            scale_stride_};
  }

  const simd::DensityKernels& kernels_ = simd::kernels<simd::DensityKernels>();
  BlockShape block_shape_;
  simd::DensityKernels::Score score_;
  std::size_t component_cost_;
  std::vector<double> constants_;
  Matrix<double> means_;
  Buffer<double> scales_;
  std::size_t scale_stride_ = 0;
  // With tied covariances, rows are whitened once about this origin and the components become unit spheres.
  std::vector<double> origin_;
  Buffer<double> whitener_;
  // For blocks that keep their rows.
  const simd::LongRowKernels::Covariance* long_rows_ = nullptr;
  std::optional<ComponentScreen> screen_;
};

}  // namespace covey
