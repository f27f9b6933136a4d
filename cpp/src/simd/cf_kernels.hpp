// Insertion into a CF-tree, short of splitting nodes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/cf_nodes.hpp"
#include "simd/dispatch.hpp"

namespace covey::simd {

/// The most rows that are on their way down the tree at once.
constexpr std::size_t kCfStages = 4;

/// Features to insert. Every weight is positive.
struct CfRows {
  const double* means;  ///< rows of `padded_cols` values
  std::ptrdiff_t stride;
  const double* weights;   ///< null for all ones
  const double* scatters;  ///< null for all zeros
  std::size_t count;
};

/// Where a row went at one level, and the weight that the entry had before.
struct CfStep {
  CfNode* node;
  std::size_t slot;
  double weight;
};

/// Searches that the screens could not decide.
struct CfCloseCalls {
  std::size_t count;
  double squared;  ///< a distance from the last of them, which suggests a scale
};

/// What searches work in.
struct CfScratch {
  double* squares;       ///< `slots`
  float* rows;           ///< `padded_cols` for each of kCfStages rows
  std::int32_t* keys;    ///< `slots + kMaxLanes`
  std::uint32_t* slots;  ///< as many
  CfCloseCalls* close_calls;
};

struct CfInsertion {
  CfLayout layout;
  CfNode* root;
  std::size_t depth;
  double squared_threshold;
  std::size_t room;    ///< counts down the subclusters that may be started
  char* records;       ///< that many free ones, unless means are in columns
  std::size_t stages;  ///< from 1 to kCfStages

  /// Unless `journal` is null, `save` is called before a batch first changes an entry, or adds one.
  std::uint64_t batch;
  void* journal;
  void (*save)(void* journal, CfNode* node, std::size_t slot);

  CfStep* steps;      ///< `depth` for each of kCfStages rows; row i's start at `i % kCfStages * depth`
  double* old_means;  ///< `padded_cols` for each step
  CfScratch scratch;
};

/// Means laid out a column after another.
struct CfColumns {
  double* values;
  std::size_t length;  ///< a multiple of kCfRun
  std::size_t cols;
};

struct CfKernels {
  /// Float32 lanes, to a multiple of which screened means are padded.
  std::size_t lanes;

  /// Inserts rows into a tree that has an entry, and returns how many. It stops after a row that overfills a
  /// leaf or uses up the room.
  std::size_t (*insert)(CfInsertion& job, const CfRows& rows);

  /// Writes a mean and its screen.
  void (*set_record)(const CfLayout& layout, double* record, const double* mean);

  /// Lays out the means in the records of `count` entries, padding included. The last one fills the columns
  /// up.
  void (*transpose)(const CfEntry* entries, std::size_t count, const CfColumns& columns);

  /// Writes the reference squared distance from `mean` to each of the means.
  void (*distances)(const CfColumns& columns, const double* mean, double* out);

  /// For the run of kCfRun means that starts at `first`, writes each one's largest reference squared distance
  /// to a mean from `first` on.
  void (*farthest)(const CfColumns& columns, std::size_t first, double* out);

  /// For entries `first` and `first + 1`, writes bounds on each one's largest squared distance to a later
  /// entry, in the screens' scale.
  void (*bound_farthest)(const CfLayout& layout, const CfEntry* entries, std::size_t count, std::size_t first,
                         float* lower, float* upper);
};

COVEY_DECLARE_KERNELS(CfKernels);

}  // namespace covey::simd
