// Whole agglomerations on the upper triangle of a matrix, one merge at a time. The caller owns the state, and
// calls again until every merge is made.
#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/dispatch.hpp"

namespace covey::simd {

/// Joins the clusters that hold the points `a` and `b`.
struct Merge {
  std::uint32_t a;
  std::uint32_t b;
  double cost;  ///< the linkage distance, or something that rises with it, such as its square
};

/// Arrays by slot are padded to a multiple of this, which suits every level.
constexpr std::size_t kSlotBlock = 8;

/// How the cost to a union follows from those to its parts (see agnes/formulas.hpp).
enum class Update { greatest, mean, ward, centroid };

/// Clusters by slot. Each makes one offer: its nearest among the clusters that are older.
struct Agglomeration {
  double* const* rows;  ///< each indexed by slot, from the start of its own block to the end of the last
  std::size_t size;
  bool shares_by_weight;  ///< or else both parts of a union count alike
  double* weights;
  double* born;   ///< minus its number for a point, the number of its merge for a union, else infinite
  double* offer;  ///< a lower bound once the cluster that it names has merged
  std::uint32_t* nearest;
  double* columns[2];   ///< room for two columns
  std::uint32_t* live;  ///< the slots in use, rising; each merge moves their start up by one
  Merge* merges;
  std::size_t done;
};

/// Prim's algorithm, after it has reached point 0. Its arrays may be read from `kSlotBlock` before their
/// start.
struct Spanning {
  const double* const* rows;  ///< each indexed by point; all but the first likewise
  std::size_t size;
  double* gap;             ///< from each point to those reached, or infinite once it is one of them
  double* floor;           ///< infinite for the points reached and before the start, else minus that
  std::uint32_t* waiting;  ///< point 0 and then the others, rising; each step moves their start up by one
  Merge* merges;           ///< from each point to the next that is reached
  std::size_t done;
};

struct MergeKernels {
  /// Makes the first offers of the slots from `begin` to `end`.
  void (*open)(const Agglomeration& state, std::size_t begin, std::size_t end);
  /// Indexed by Update. Takes the cheapest offer up to `steps` times, or until `until` merges are done.
  void (*merge[4])(Agglomeration& state, std::size_t steps, std::size_t until);
  void (*span)(Spanning& state, std::size_t steps);
};

COVEY_DECLARE_KERNELS(MergeKernels);

}  // namespace covey::simd
