// A mixture laid out for the kernels that score rows.
#pragma once

#include <cstddef>
#include <vector>

#include "core/buffer.hpp"
#include "core/team.hpp"
#include "covey/mixture.hpp"
#include "mixture/block.hpp"

namespace covey {

class Density {
 public:
  /// The model must be valid, with upper triangular factors.
  Density(const MixtureView& model, Team& team);

  std::size_t components() const { return constants_.size(); }

  /// Roughly the multiply-adds that a row takes.
  std::size_t row_cost() const;

  /// Fills the block's table with scores: the base-2 logarithms of weight times density.
  void score(RowBlock& block, Team& team) const;

 private:
  bool whiten_means(const MixtureView& model, Team& team);

  const simd::DensityKernels& kernels_ = simd::kernels<simd::DensityKernels>();
  simd::DensityKernels::Score score_;
  std::size_t component_cost_;
  std::vector<double> constants_;
  Matrix<double> means_;
  Buffer<double> scales_;
  std::size_t scale_stride_ = 0;
  // With tied covariances, rows are whitened once about this origin and the components become unit spheres.
  std::vector<double> origin_;
  Buffer<double> whitener_;
};

}  // namespace covey
