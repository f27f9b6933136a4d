// Searches in a tree of boxes with sixteen children a node (agnes/box_tree.hpp), which one test compares all
// at once. A search starts in the query's own leaf and widens, so it has a tight limit from the start.
#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/dispatch.hpp"

namespace covey::simd {

constexpr std::size_t kFanOut = 16;
constexpr std::size_t kMostBoxCols = 32;

/// Entry i of a level covers entries 16i to 16i + 15 of the level below; level 0 holds the points. Corners
/// are stored in blocks of 16 entries, column by column. An empty entry has an infinite `low`.
struct BoxLevel {
  const double* low;
  const double* high;
  const double* leverage;      ///< the most below the entry; for `visit_near`
  const std::uint32_t* group;  ///< the one that all below the entry share, if any; for `closest_foreign`
};

struct BoxLevels {
  const BoxLevel* levels;
  std::size_t depth;
  std::size_t cols;
};

struct NearQuery {
  const double* point;
  double leverage;
  std::uint32_t position;  ///< its own, which is not visited, or all ones if it is not in the tree
  /// Gets a candidate's position, and returns the limit from then on.
  double (*visit)(void* context, std::uint32_t position);
  void* context;
};

/// Keys for each point in `list_nearest`, one of which is usually the point itself.
constexpr std::size_t kNearestKeys = 8;

struct ClosestPair {
  std::uint32_t from;
  std::uint32_t to;
  double distance;
};

/// For one norm. Euclidean distances are squared.
struct NormBoxKernels {
  /// Writes the least keys, rising, of the first `count` points of a leaf. A key is the bits of a distance,
  /// with the lower 32 replaced by a position, or by all ones if the points ran out.
  void (*list_nearest)(const BoxLevels& tree, std::size_t leaf, std::size_t count, std::uint64_t* keys);
  /// Improves `best` if a point of the leaf whose bit is set in `picked` is nearer than that to another
  /// group. The picked points share a group.
  void (*closest_foreign)(const BoxLevels& tree, std::size_t leaf, unsigned picked, ClosestPair& best);
};

struct BoxKernels {
  /// Visits, roughly nearest first, each point whose squared distance from the query, over the sum of their
  /// leverages, may be below the limit. Coordinates may be off in their last bit. Returns the blocks tested.
  std::size_t (*visit_near)(const BoxLevels& tree, const NearQuery& query);
  NormBoxKernels by_norm[3];  ///< indexed by Norm
};

COVEY_DECLARE_KERNELS(BoxKernels);

}  // namespace covey::simd
