// LVQ's training loop.
//
// Each step depends on the one before, so a search made afresh for each row would leave the processor waiting
// on a chain: distances, least distance, move, distances. Instead, a batch of rows lies across the lanes, and
// one float32 pass measures them all against every prototype. The rows then take their steps in turn, and a
// step measures the batch again against only the prototypes that it moved. A row's choice nearly always
// stands, so checking it is a predictable branch and consecutive steps overlap. Where float32 is too coarse
// to vouch for a choice, the reference distance makes it. At a low rate even that second measuring is put
// off, for as long as the moves add up to too little to change a row's choice.
//
// With a few short prototypes LVQ1's chain is shorter than all that: see lvq_columns.hpp.
#pragma once

#include <cstddef>
#include <cstdint>

#include "covey/lvq.hpp"
#include "simd/dispatch.hpp"
#include "simd/picked_rows.hpp"

namespace covey::simd {

/// The longest prototypes that can be in columns.
constexpr std::size_t kLvqMostColumns = 4;

/// Fills the slots beyond the last prototype, where prototypes are in columns.
constexpr double kLvqFar = 1e150;

/// The prototypes under training. Every array is aligned, and its rows are padded with zeros to `stride`.
struct Codebook {
  std::size_t count;
  std::size_t cols;
  std::size_t stride;  ///< a multiple of kMaxLanes / 2
  std::size_t slots;   ///< 0 if `values` has a row for each prototype; else it has columns of this length
  double* values;
  float* framed;               ///< (values − origin) × scale
  float* norms;                ///< squared, in the frame; null unless batches may expand the squares
  const std::int32_t* labels;  ///< padded to `slots`
  double* rates;               ///< OLVQ1's
  const double* origin;
  double scale;
  double rounding;       ///< at least what rounding adds to the length of a move, in the frame
  const double* lowest;  ///< with `highest`, the fence that a moved prototype is kept within
  const double* highest;
};

/// Aligned, zeroed working memory for a batch.
struct LvqScratch {
  std::size_t framed_stride;  ///< the columns, rounded up to a multiple of kMaxLanes
  double* rows;               ///< kMaxLanes rows of the codebook's stride
  float* framed_rows;         ///< kMaxLanes rows of `framed_stride`
  float* columns;             ///< as large: their transpose
  float* squares;             ///< kMaxLanes for each prototype
  double* exact_squares;      ///< one for each slot
  float* leeway;         ///< kMaxLanes: how far prototypes may move in all before a row's choice is in doubt
  float* distances;      ///< kMaxLanes: at least the distance from a row to its picks
  std::int32_t* picked;  ///< twice kMaxLanes
  std::int32_t* deferred;  ///< twice kMaxLanes
};

/// What a pass does with the rows. `labels` and `weights`, which may be null, are indexed by the picks.
struct LvqLesson {
  LvqRule rule;
  double rate;
  double window;
  double epsilon;
  const std::int32_t* labels;
  const double* weights;
};

struct LvqKernels {
  /// The most prototypes that can be in columns.
  std::size_t most_in_columns;

  /// Fills `framed` from rows of `values`.
  void (*frame)(const Codebook& book);

  /// Takes a step for each picked row, and returns the weight of those that were misclassified when their
  /// turn came. LVQ2.1 and LVQ3 need two prototypes, and GLVQ a prototype of each row's class and of another.
  double (*train_on_floats)(const PickedRows<float>& rows, const LvqLesson& lesson, const Codebook& book,
                            const LvqScratch& scratch);
  double (*train_on_doubles)(const PickedRows<double>& rows, const LvqLesson& lesson, const Codebook& book,
                             const LvqScratch& scratch);
};

COVEY_DECLARE_KERNELS(LvqKernels);

}  // namespace covey::simd
