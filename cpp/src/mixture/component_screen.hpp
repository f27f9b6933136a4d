// Scores long rows against only the diagonal or spherical components that can matter to them.
//
// With y a row about an origin, Σ w (y − m)² = Σ w m² − 2 Σ w m y + Σ w y², which is a dot product with
// (y, y²). In float32 it bounds every score from above, at less than half the cost. The most promising
// component is then scored in float64, and so is each whose bound comes within reach of that score.
#pragma once

#include <cstddef>
#include <vector>

#include "core/buffer.hpp"
#include "core/team.hpp"
#include "mixture/block.hpp"
#include "simd/long_row_kernels.hpp"

namespace covey {

class ComponentScreen {
 public:
  static bool may_pay(std::size_t rows, std::size_t components, std::size_t cols) {
    return rows >= 96 && components >= 8 && components <= (1U << 20U) && cols <= 16384;
  }

  /// The model's arrays must stay where they are.
  ComponentScreen(const simd::Gaussians& model, const MatrixView<double>& means, bool is_diag, Team& team);

  /// False if the components' sizes and places differ by too much for float32.
  bool is_usable() const { return is_usable_; }

  /// Fills the block's table, with minus infinity for some scores that lie more than `reach` below their
  /// row's best. Returns false, and leaves that to the caller, if it would be quicker to score every pair.
  bool score(RowBlock& block, double reach, Team& team) const;

 private:
  bool expand_component(std::size_t component, float* words, float& constant) const;
  void bound_scores(RowBlock& block, Team& team) const;
  void score_listed(RowBlock& block, std::size_t count, Team& team) const;

  const simd::LongRowKernels& kernels_ = simd::kernels<simd::LongRowKernels>();
  const simd::LongRowKernels::Covariance& covariance_;
  simd::Gaussians model_;
  std::size_t components_, cols_, words_;
  bool is_diag_;
  bool is_usable_ = false;
  std::vector<double> origin_, units_;
  Buffer<float> panels_;
};

}  // namespace covey
