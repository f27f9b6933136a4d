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

struct CfInsertion {
  CfLayout layout;
  CfNode* root;
  std::size_t depth;
  double squared_threshold;
  std::size_t room;  ///< counts down the subclusters that may be started

  /// Unless `journal` is null, `save` is called before a batch first changes an entry, or adds one.
  std::uint64_t batch;
  void* journal;
  void (*save)(void* journal, CfNode* node, std::size_t slot);

  CfStep* steps;      ///< `depth` for each of kCfStages rows; row i's start at `i % kCfStages * depth`
  double* old_means;  ///< `padded_cols` for each step
  float* scratch;     ///< `padded_cols + fan_out + kMaxLanes` values
};

/// Means laid out a column after another.
struct CfColumns {
  const double* values;
  std::size_t length;  ///< a multiple of kCfRun
  std::size_t cols;
};

struct CfKernels {
  /// Float32 lanes, to a multiple of which screened means are padded.
  std::size_t lanes;

  /// Inserts rows into a tree that has an entry, and returns how many. It stops after a row that overfills a
  /// leaf or uses up the room.
  std::size_t (*insert)(CfInsertion& job, const CfRows& rows);

  /// Sets the mean in a slot, which may be the first unused one.
  void (*set_mean)(const CfLayout& layout, CfNode* node, std::size_t slot, const double* mean);

  /// Writes the reference squared distance from `mean` to each of the means.
  void (*distances)(const CfColumns& columns, const double* mean, double* out);

  /// For the run of kCfRun means that starts at `first`, writes each one's largest reference squared distance
  /// to a mean from `first` on.
  void (*farthest)(const CfColumns& columns, std::size_t first, double* out);
};

COVEY_DECLARE_KERNELS(CfKernels);

}  // namespace covey::simd
