// The nearest centre of each row, exactly as float64 brute force finds it.
//
// A screen bounds the distances to the two nearest centres: in float32, or in 16-bit integers for a large
// model. What that leaves open is screened by direct differences. Where the bounds still overlap, the
// reference decides. The centres are cut into groups, and the search leaves a lower bound for each group, so
// a caller that repeats it (Lloyd's algorithm) can skip the groups that are too far to matter.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/buffer.hpp"
#include "core/team.hpp"
#include "covey/views.hpp"
#include "search/frame.hpp"
#include "search/rest.hpp"
#include "simd/center_kernels.hpp"

namespace covey {

/// Distances in the search's frame, indexed like the matrix that rows are picked from.
struct RowBounds {
  float* upper;  ///< at least the distance to the row's centre
  float* lower;  ///< at `group * lower_stride + row`: at most the distance to any other centre of the group
  std::size_t lower_stride;
};

/// Each thread's working memory.
struct NearestScratch {
  struct Results {
    Buffer<std::int32_t> slot;
    Buffer<float> upper, lower, lower_others;

    void resize(std::size_t rows);
    simd::Screened view() { return {slot.data(), upper.data(), lower.data(), lower_others.data()}; }
  };

  FramedBuffer framed, coarse;
  Results best;                 // for each row, from the group that holds its best centre so far
  Results latest;               // from the group just screened
  Buffer<float> rival;          // the least lower bound among the other groups that were screened
  Buffer<float> reach;          // the upper bound that the coarse screen left
  Buffer<std::uint32_t> every;  // 0, 1, 2 and so on
  Buffer<std::uint32_t> own_group, group_ends, listed, close_calls, close_rows, close_listed;
  Buffer<simd::ExactNearest> exact, exact_best;
  Buffer<double> lanes;
  Buffer<float> float_lanes, framed_lanes;
  Rest rest;  // from the first screen
};

class NearestCenters {
 public:
  /// Groups are runs of `group_size` centres, a multiple of simd::kMaxLanes, in `order`; within a group the
  /// centres' numbers must rise. `centers` has contiguous, finite rows, and must outlive the search.
  NearestCenters(const DataView& centers, bool float32_rows, std::size_t group_size,
                 std::vector<std::uint32_t> order);

  NearestCenters(NearestCenters&&) = delete;

  /// Takes in the centres' present values, after the caller has moved them.
  void refresh(Team& team);

  const Frame& frame() const { return frame_; }
  std::size_t groups() const { return groups_.number(); }
  std::size_t group_of(std::size_t center) const { return group_of_[center]; }

  /// The most rows that one call of `search` takes.
  std::size_t batch_rows() const;

  /// Writes the nearest centre of picked row i to `labels[i]`, and sets that row's bounds. `previous` is
  /// null, or holds the labels that the bounds are valid for, indexed like them. `labels` has room for a
  /// whole number of vectors. Returns false if a row is so far from every centre that it may hold a bad
  /// value.
  template <class T>
  bool search(const simd::PickedRows<T>& rows, const std::int32_t* previous, const RowBounds& bounds,
              std::int32_t* labels, NearestScratch& scratch, Team& team) const;

 private:
  class Batch;

  /// The centres as one precision of the screen reads them.
  struct Screen {
    simd::ScreenKernels::Precision kernels;
    std::size_t words;
    float error;
    float* panels;

    std::size_t offset(std::size_t slot) const { return slot * (simd::kPanelHeader + words); }
  };

  DataView centers_;
  Frame frame_;
  Blocks groups_;
  std::vector<std::uint32_t> order_;
  std::vector<std::uint32_t> group_of_;

  const simd::ScreenKernels& kernels_ = simd::kernels<simd::ScreenKernels>();
  bool is_coarse_;
  Buffer<float> first_panels_,
      fine_panels_;  // The first screen has panels of its own unless it is the fine one.
  Screen first_, direct_;
  bool can_screen_ = false;
  // A model so small that its centres would not fill the lanes has the rows fill them.
  bool is_small_;
  Buffer<float> few_centers_;  // in the frame
};

/// The reference search, without a screen, among `count` picked centres (null picks the first ones).
template <class T>
void exact_nearest(const simd::PickedRows<T>& rows, const DataView& centers, const std::uint32_t* picks,
                   std::size_t count, Buffer<double>& scratch, simd::ExactNearest* out);

}  // namespace covey
