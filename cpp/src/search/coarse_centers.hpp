// The centres as Elkan's assignment step sees them: rounded to 16 bits, dealt into sets, and with their
// moves.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "core/buffer.hpp"
#include "core/team.hpp"
#include "search/frame.hpp"
#include "search/points.hpp"
#include "search/sketcher.hpp"
#include "simd/elkan_kernels.hpp"

namespace covey {

class CoarseCenters {
 public:
  /// `centers` must outlive this. The frame is fitted to `points`. `room` is the bytes that a row has
  /// for its bounds and its sketch. Tests force sketches of `sketch_cols` values, or none.
  CoarseCenters(const Matrix<double>& centers, const Points& points, std::size_t room,
                std::optional<std::size_t> sketch_cols, Team& team);

  static std::size_t most_sets(std::size_t room) {
    constexpr std::size_t kUnit = 2 * simd::kMaxLanes;
    return std::max(kUnit, room / sizeof(std::uint16_t) / kUnit * kUnit);
  }

  /// Takes in the centres' present values, with the squared distance that each has moved.
  void moved(const std::vector<double>& squared_moves, Team& team);

  const Matrix<double>& wide() const { return centers_; }
  std::size_t count() const { return centers_.rows; }
  const Frame& frame() const { return frame_; }
  std::size_t stride() const { return rows_.stride; }
  /// With one member to a set, a meeting may name any centre as its set.
  simd::CoarseSets in_sets(std::size_t members) const {
    return {rows_, count(), sets(), members, frame_.separate_dot_error(), frame_.coarse_rounding()};
  }
  simd::Panels panels() const {
    return {panels_.data(), ceil_div(count(), kernels_.lanes), words_, frame_.coarse_error()};
  }

  /// Null if there are no sketches.
  const Sketcher* sketcher() const { return sketcher_ ? &*sketcher_ : nullptr; }
  simd::Panels sketch_panels() const {
    return {sketch_panels_.data(), ceil_div(count(), kernels_.lanes), sketcher()->words(),
            sketcher()->error()};
  }

  std::size_t sets() const { return set_drifts_.size(); }
  std::size_t members() const { return ceil_div(count(), sets()); }
  /// Where the bound for a centre's set stands among a row's bounds.
  std::size_t place(std::size_t center) const {
    return simd::place_of_set(static_cast<std::uint32_t>(center % sets()),
                              static_cast<std::uint32_t>(kernels_.lanes));
  }
  float per_step() const { return per_step_; }
  const float* drifts() const { return drifts_.data(); }
  const std::uint16_t* set_drifts() const { return set_drifts_.data(); }

  /// For a row that has more sets in doubt, a tile of so many words against all the centres is cheaper.
  std::size_t most_sets_to_meet(std::size_t words) const;

  template <class T>
  void coarsen(const simd::PickedRows<T>& rows, FramedBuffer& scratch, const simd::FramedRows& out) const {
    frame_.coarsen(rows, scratch, out);
    for (std::size_t i = 0; i < rows.count; ++i) {
      if (!(out.norms[i] < simd::kLargestScreenNorm)) out.norms[i] = std::numeric_limits<float>::quiet_NaN();
    }
  }

 private:
  void refresh(Team& team);

  const simd::ScreenKernels& kernels_ = simd::kernels<simd::ScreenKernels>();
  const Matrix<double>& centers_;
  Matrix<double> sample_;
  Frame frame_;
  std::size_t words_;
  float per_step_;
  std::optional<Sketcher> sketcher_;
  FramedBuffer storage_;
  simd::FramedRows rows_;
  Buffer<float> panels_, sketch_panels_;
  std::vector<float> drifts_;
  std::vector<std::uint16_t> set_drifts_;
};

}  // namespace covey
