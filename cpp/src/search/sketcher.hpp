// Short stand-ins for long rows, whose distances bound the rows' from below.
//
// A sketch holds a row's coordinates on a few principal axes, and then the length of what those leave out.
// That brings no two rows further apart, for any linear map that lengthens no vector. Embeddings and images
// vary mostly along a few axes, so their sketches rule out nearly all the centres.
#pragma once

#include <cstddef>
#include <optional>

#include "core/buffer.hpp"
#include "core/team.hpp"
#include "search/frame.hpp"
#include "search/points.hpp"
#include "simd/elkan_kernels.hpp"

namespace covey {

class Sketcher {
 public:
  /// Whether a job of this size could repay finding the axes.
  static bool may_pay(std::size_t rows, std::size_t centers, std::size_t cols);

  /// Empty unless sketches are likely to repay themselves, if each row is to meet so many centres.
  static std::optional<Sketcher> of(const Points& points, const Frame& frame, std::size_t centers,
                                    Team& team);

  /// With `cols` values to a sketch: a multiple of 32, and fewer than the points have.
  Sketcher(const Points& points, const Frame& frame, std::size_t cols, Team& team);

  /// Sketches are coarse rows (see simd/screen_kernels.hpp) of this many words.
  std::size_t words() const { return cols_ / 2; }
  /// Takes the place of `Frame::coarse_error` for them. It gives lower bounds only.
  float error() const { return 5.5F * rounding_; }

  void draw(const simd::FramedRows& coarse_rows, std::size_t count, FramedBuffer& scratch,
            const simd::FramedRows& out) const;

 private:
  Sketcher(const Matrix<double>& axes, const Frame& frame);

  std::size_t cols_;
  std::size_t row_words_;
  float rounding_;  // how far a coarse row may be from the true one, as a share of its length
  float shrinking_;
  Buffer<float> axes_;  // coarse panels
};

}  // namespace covey
