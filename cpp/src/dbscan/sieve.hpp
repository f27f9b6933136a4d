// A 16-bit copy of a wide Euclidean tree's leaves, which decides most tiles four times as fast as float32.
//
// Rounding moves a point by a known amount. An outlier is first pulled in to a ball around the other points,
// which brings no two points further apart (projection onto a convex set is nonexpansive).
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "dbscan/reach.hpp"
#include "dbscan/shell.hpp"
#include "simd/sieve_kernels.hpp"

namespace covey::density {

class Sieve {
 public:
  /// Empty unless the tree is wide, and 16 bits resolve the shell's radius.
  static std::optional<Sieve> of(const FlatTree<float>& tree, const Shell& shell, Team& team);

  std::size_t panel_size() const { return (1 + ceil_div(origin_.size(), 2)) * kLeafRows; }
  const std::int32_t* panel(std::size_t leaf) const { return panels_.data() + leaf * panel_size(); }

  void coarsen(const float* values, std::int32_t* out) const {
    kernels_->coarsen(values, origin_.size(), origin_.data(), scale_, out);
  }

  void scan(const simd::Ball<float>& ball, const std::int32_t* from, Mask rows, std::size_t leaf, Mask lanes,
            simd::Scan& out) const;

 private:
  Sieve() = default;

  const simd::SieveKernels* kernels_ = &simd::kernels<simd::SieveKernels>();
  std::vector<float> origin_;
  float scale_ = 1;
  double error_ = 0;  // in a distance, after scaling
  Buffer<std::int32_t> panels_;
};

}  // namespace covey::density
