// The passes that only k-means makes: column moments, cluster sums, distance bounds and seeding trials.
#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/dispatch.hpp"
#include "simd/picked_rows.hpp"

namespace covey::simd {

/// What follows the column sums in a cluster's totals.
enum Tally : std::size_t {
  kWeight,
  kRows,            ///< rows of positive weight
  kDepartedWeight,  ///< of the rows that have left
  kDepartedMass,    ///< their weights times their 1-norms: the scale of what subtraction has cancelled
  kTallies,
};

/// All but `dots` apply the rows' scales.
template <class T>
struct SumKernels {
  /// Adds w(x − origin) to `sums` and w(x − origin)² to `squares`, column by column. `weights` may be null.
  void (*add_moments)(const PickedRows<T>& rows, const double* weights, const double* origin, double* sums,
                      double* squares);

  /// Moves picked row i out of the totals of cluster `from[i]`, unless that is negative, into those of
  /// `to[i]`. `weights` may be null, and is indexed like the matrix. Each cluster has `cols + kTallies`
  /// totals.
  void (*move_rows)(const PickedRows<T>& rows, const std::int32_t* from, const std::int32_t* to,
                    const double* weights, const double* origin, double* totals);

  /// The dot product of each row, at least a vector long, with each of `others`. `out_stride` is a whole
  /// number of vectors.
  void (*dots)(const PickedRows<T>& rows, const PickedRows<T>& others, T* out, std::size_t out_stride);
};

constexpr std::size_t kLabelledLeafRows = 32;

template <class T>
struct LeafLabelKernels {
  /// Finds the nearest of the candidate centres, whose numbers rise, by the reference distance for each row
  /// of a KD-tree's leaf. Lists the lanes where that differs from `labels`; `lanes` has room for 8 more than
  /// all.
  std::size_t (*label_leaf)(const T* panel, std::size_t cols, const double* centers,
                            const std::int32_t* candidates, std::size_t count, const std::int32_t* labels,
                            std::int32_t* found, std::uint32_t* lanes);
};

/// How far the centres of one group moved.
struct GroupDrift {
  float largest;
  float second;
  std::int32_t farthest_mover;
};

/// Rows across the lanes, for seeding. A tile is one vector for each word: a column, or a coarse pair of
/// them.
struct SeedingTiles {
  const float* values;
  const float* norms;       ///< squared
  const float* thresholds;  ///< a row's squared distance to its nearest seed, less its squared norm
  const float* weights;     ///< may be null
  std::size_t count;
  std::size_t words;
  bool is_coarse;
};

/// The tiles are fetched this many values ahead, so they are followed by as many.
constexpr std::size_t kSeedingReach = 512;

/// A candidate for a seed is its squared norm, shrunk and whole, and then its words.
constexpr std::size_t kCandidateHeader = 2;

struct KMeansKernels {
  std::size_t lanes;

  /// Widens the bounds of `count` rows by the centres' moves, and lists the rows whose centre is now in
  /// doubt. Every array, `doubtful` included, has room for `count` rounded up to kMaxLanes, plus 8 for
  /// `doubtful`.
  std::size_t (*widen_bounds)(std::size_t count, const std::int32_t* labels, const float* center_drifts,
                              const GroupDrift* group_drifts, std::size_t groups, float* upper, float* lower,
                              std::size_t lower_stride, std::uint32_t* doubtful);

  /// Lists the rows whose value in `due` is `now` or less. The arrays have room as above.
  std::size_t (*list_due)(const double* due, std::size_t count, double now, std::uint32_t* rows);

  /// For each candidate this writes a mask a tile of the rows that it
  /// may bring nearer, at `hits + candidate * hits_stride`, and the most that it can lower the potential.
  void (*try_candidates)(const SeedingTiles& tiles, const float* candidates, std::size_t count,
                         std::uint16_t* hits, std::size_t hits_stride, float* gains);

  /// Lists the rows that `tiles` masks mark. `rows` has room for them all, plus 8.
  std::size_t (*list_hits)(const std::uint16_t* hits, std::size_t tiles, std::uint32_t* rows);
};

COVEY_DECLARE_KERNELS(SumKernels<float>);
COVEY_DECLARE_KERNELS(SumKernels<double>);
COVEY_DECLARE_KERNELS(LeafLabelKernels<float>);
COVEY_DECLARE_KERNELS(LeafLabelKernels<double>);
COVEY_DECLARE_KERNELS(KMeansKernels);

}  // namespace covey::simd
