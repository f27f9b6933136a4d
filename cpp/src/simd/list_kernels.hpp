// Short lists of nearest neighbours, filled from tiles of all the pairs. Which pairs get onto a list, and
// where, is beyond any branch predictor, so both steps work with masks.
#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/dispatch.hpp"

namespace covey::simd {

/// The width of a tile.
constexpr std::size_t kSiftWidth = 192;
/// A tile is sifted in squares of this side.
constexpr std::size_t kSiftPatch = 64;
constexpr std::size_t kPatchesAcross = kSiftWidth / kSiftPatch;
/// The length of a list is a multiple of this.
constexpr std::size_t kListBlock = 8;

/// What turns tile values into costs, by slot. The cost of two slots is
/// (value + both spreads) / (both leverages), or 0 if that is more, and two of one group have none.
struct TileTerms {
  const float* spread;
  const float* leverage;
  const std::uint32_t* group;
  /// If set, tiles hold only lower bounds, and this gives the cost to list for two slots.
  double (*recheck)(const void* context, std::uint32_t a, std::uint32_t b);
  const void* context;
  double unit;  ///< at least what a listed cost of one comes to in the tiles
  std::size_t list_length;
};

/// The lists of a tile's rows or columns. Each is its costs, rising, and then the slots that have them.
struct TileLists {
  double* cells;
  float* limits;  ///< what a cost in the tile must be below to get onto each
};

struct SiftTile {
  const float* values;
  const std::uint32_t* row_slots;
  std::size_t height;
  std::size_t width;
  std::size_t first_column;  ///< a slot
  TileLists rows;
  TileLists columns;  ///< null if only the rows have lists; if they are the rows', only j > i counts
};

struct ListKernels {
  /// Offers each pair of a tile to the lists. `least` is null, or has kPatchesAcross² entries, row by row,
  /// which it lowers to each patch's least value plus spreads.
  void (*sift)(const SiftTile& tile, const TileTerms& terms, float* least);
};

COVEY_DECLARE_KERNELS(ListKernels);

}  // namespace covey::simd
