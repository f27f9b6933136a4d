// The passes of Elkan's assignment step (kmeans/elkan_assigner.cpp), on the coarse rows of
// screen_kernels.hpp.
//
// Centre c belongs to set c % sets. A row has a lower bound for each set, in 16-bit steps. Two vectors' worth
// of sets share a vector of 32-bit words: the first has the low halves. A vector whose norm is NaN is too
// long for the frame, and nothing is vouched for about its distances.
#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/screen_kernels.hpp"

namespace covey::simd {

constexpr std::int32_t kMostSteps = 0xFFFF;
constexpr std::size_t kLargestSet = 8;

/// Where a set stands among a row's bounds. It is static, so that each instruction set has its own copy.
static constexpr std::uint32_t place_of_set(std::uint32_t set, std::uint32_t lanes) {
  return (set & ~(2 * lanes - 1)) + 2 * (set & (lanes - 1)) + ((set & lanes) != 0 ? 1 : 0);
}

/// The bounds of consecutive rows.
struct SetBounds {
  float* upper;          ///< at least the distance to the row's centre
  std::uint16_t* lower;  ///< `sets` a row: at most the distance to any other centre of the set
  std::size_t sets;      ///< a multiple of 2 kMaxLanes
  float per_step;        ///< steps in a distance of 1: a power of two
};

/// Rows, each with a set that it has to meet. Every array has room for two more vectors than it needs.
struct Meetings {
  std::uint32_t* rows;
  std::uint32_t* sets;
  std::int32_t* nearest;  ///< the member that looks nearest
  float* upper;           ///< at least the distance to it
  float* lower;           ///< at most the distance to any member
  float* lower_others;    ///< at most the distance to any other member
  std::size_t count;
};

struct CoarseSets {
  FramedRows centers;  ///< their words are zero beyond their columns
  std::size_t count;   ///< of the centres
  std::size_t sets;
  std::size_t members;
  float error;     ///< as a share of ‖x‖² + ‖c‖²
  float rounding;  ///< what 16 bits add to that, as a share of 2‖x‖‖c‖
};

/// Rows to fetch from memory meanwhile.
struct RowsAhead {
  const void* first;
  std::ptrdiff_t stride;  ///< in bytes
  std::size_t bytes;
  const std::uint32_t* rows;
  std::size_t count;
};

struct ElkanKernels {
  /// Widens the bounds by the centres' moves, and lists the rows whose centre is now in doubt. `set_drifts`
  /// is laid out like a row's bounds.
  std::size_t (*widen)(const SetBounds& bounds, std::size_t count, const std::int32_t* labels,
                       const float* center_drifts, const std::uint16_t* set_drifts, std::uint32_t* doubtful);

  /// For each row of `own`, given its centre's set and an upper bound: if any set may hold another centre as
  /// near, appends its own set and those to `out`. `ends[i]` becomes the count after row i. A row with more
  /// than `most` gets none, and is marked in `is_crowded`.
  void (*list_sets)(const SetBounds& bounds, const Meetings& own, std::size_t most, Meetings& out,
                    std::uint32_t* ends, std::uint8_t* is_crowded);

  /// Fills in the results of the meetings.
  void (*meet)(const FramedRows& rows, const CoarseSets& sets, const Meetings& meetings, RowsAhead ahead);

  /// Run i of the meetings goes from `ends[i - 1]`, or 0, to `ends[i]`. Writes which of them surely has the
  /// nearest centre, or -1.
  void (*find_winners)(const Meetings& meetings, const std::uint32_t* ends, std::size_t count,
                       std::int32_t* winners);

  /// Makes each meeting's `lower` the bound of its row and set.
  void (*keep_bounds)(const Meetings& meetings, const SetBounds& bounds);

  /// Gives the picked rows fresh lower bounds, which leave no centre out, and guesses at their nearest
  /// centres. `scores` has room for `sets` values for each, counted up to a multiple of kMaxLanes.
  void (*bound_all)(const FramedRows& rows, const std::uint32_t* picks, std::size_t count,
                    const Panels& panels, const SetBounds& bounds, float* scores, std::int32_t* guesses);

  /// Writes `factor` times the dot products of each row with the axes, and in the last lane, which has no
  /// axis, what makes up the row's squared norm once that is raised by the axes' `error`.
  void (*sketch)(const FramedRows& rows, std::size_t count, const Panels& axes, float factor,
                 const FramedRows& out);
};

COVEY_DECLARE_KERNELS(ElkanKernels);

}  // namespace covey::simd
