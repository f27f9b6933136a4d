#include "simd/list_kernels.hpp"

#include "simd/lanes.hpp"

namespace covey::simd {
namespace {

using std::uint32_t;
using std::uint64_t;

constexpr size_t kWidth = kLanes<double>;
// A patch of a tile is sifted with the limits that held before it.
constexpr size_t kPatchRows = 32;
constexpr size_t kPatchCols = kSiftPatch;
constexpr double kUnderflow = 1e-37;

// Offers a slot to list i, and renews its limit.
COVEY_INLINE void offer(const TileLists& lists, size_t i, const TileTerms& terms, uint32_t slot,
                        double cost) {
  // This spares a cache miss. The limit may have been rounded down.
  if (cost * terms.unit * (1 - 0x1p-22) > lists.limits[i]) return;
  const size_t length = terms.list_length;
  double* costs = lists.cells + 2 * i * length;
  double* slots = costs + length;
  const double last = lesser(costs[length - 1], greater(costs[length - 2], cost));
  const auto insert = [&](size_t k, Doubles costs_before, Doubles slots_before, auto moves_up) {
    const Doubles own = load(costs + k);
    const auto changes = Doubles(cost) < own;
    xsimd::select(moves_up, slots_before, xsimd::select(changes, Doubles(slot), load(slots + k)))
        .store_aligned(slots + k);
    xsimd::select(moves_up, costs_before, xsimd::min(own, Doubles(cost))).store_aligned(costs + k);
  };
  for (size_t k = length - kWidth; k > 0; k -= kWidth) {
    insert(k, load(costs + k - 1), load(slots + k - 1), Doubles(cost) < load(costs + k - 1));
  }
  const auto shifted = [](const double* values) {
    return xsimd::bitwise_cast<double>(
        xsimd::slide_left<sizeof(double)>(xsimd::bitwise_cast<uint64_t>(load(values))));
  };
  insert(0, shifted(costs), shifted(slots),
         (Doubles(cost) < shifted(costs)) & (lane_numbers<double>() > 0.0));
  lists.limits[i] = last > 0 ? static_cast<float>(last * terms.unit + kUnderflow) : -kInfinity<float>;
}

// The columns of a patch whose cost to a row is below the limit of either.
COVEY_INLINE uint64_t hits_of(const SiftTile& tile, const TileTerms& terms, size_t row, size_t first,
                              const float* column_limits, Floats& least) {
  const uint32_t slot = tile.row_slots[row];
  const size_t column = tile.first_column + first;
  const float* values = tile.values + row * kSiftWidth + first;
  uint64_t mask = 0;
  COVEY_UNROLL
  for (size_t j = 0; j < kPatchCols; j += kLanes<float>) {
    const Vec<float> reach = xsimd::max(Vec<float>(tile.rows.limits[row]), load(column_limits + j)) *
                             (load(terms.leverage + column + j) + terms.leverage[slot]);
    const Floats sum = load(values + j) + terms.spread[slot] + load(terms.spread + column + j);
    least = xsimd::min(least, sum);
    mask |= (sum < reach).mask() << j;
  }
  COVEY_UNROLL
  for (size_t j = 0; j < kPatchCols; j += kLanes<uint32_t>) {
    mask &= ~((load(terms.group + column + j) == terms.group[slot]).mask() << j);
  }
  return mask;
}

COVEY_INLINE void take_hit(const SiftTile& tile, const TileTerms& terms, size_t row, size_t column) {
  const uint32_t a = tile.row_slots[row];
  const auto b = static_cast<uint32_t>(tile.first_column + column);
  const bool is_mutual = tile.columns.cells != nullptr;
  const float sum = tile.values[row * kSiftWidth + column] + terms.spread[a] + terms.spread[b];
  double cost = greater<double>(sum, 0) / (terms.leverage[a] + terms.leverage[b]);
  if (terms.recheck != nullptr) {
    if (cost > tile.rows.limits[row] && (!is_mutual || cost > tile.columns.limits[column])) return;
    cost = terms.recheck(terms.context, a, b);
  }
  offer(tile.rows, row, terms, b, cost);
  if (is_mutual) offer(tile.columns, column, terms, a, cost);
}

void sift(const SiftTile& given_tile, const TileTerms& given_terms, float* least_of_patches) {
  const SiftTile tile = given_tile;  // Local copies, which the stores cannot alias.
  const TileTerms terms = given_terms;
  const bool is_diagonal = tile.columns.cells == tile.rows.cells;
  alignas(64) float no_limits[kPatchCols];
  for (float& limit : no_limits) limit = -kInfinity<float>;
  for (size_t first = 0; first < tile.width; first += kPatchCols) {
    const float* column_limits = tile.columns.cells != nullptr ? tile.columns.limits + first : no_limits;
    const size_t height = is_diagonal ? lesser(tile.height, first + kPatchCols) : tile.height;
    for (size_t top = 0; top < height; top += kPatchRows) {
      uint64_t masks[kPatchRows];
      uint32_t rows[kPatchRows];
      size_t count = 0;
      Floats least(kInfinity<float>);
      for (size_t row = top; row < lesser(height, top + kPatchRows); ++row) {
        uint64_t mask = hits_of(tile, terms, row, first, column_limits, least);
        if (is_diagonal && row >= first) mask &= ~uint64_t{1} << (row - first);
        masks[count] = mask;
        rows[count] = static_cast<uint32_t>(row);
        count += mask != 0 ? 1 : 0;
      }
      if (least_of_patches != nullptr) {
        float& noted = least_of_patches[top / kSiftPatch * kPatchesAcross + first / kSiftPatch];
        noted = lesser(noted, least_in_all_lanes(least).get(0));
      }
      // One hit from each row in turn, so that no offer waits for the one before it.
      while (count > 0) {
        for (size_t i = 0, end = std::exchange(count, 0); i < end; ++i) {
          const uint64_t mask = masks[i];
          const uint32_t row = rows[i];
          masks[count] = mask & (mask - 1);
          rows[count] = row;
          count += masks[count] != 0 ? 1 : 0;
          take_hit(tile, terms, row, first + lowest_bit(mask));
        }
      }
    }
  }
}

constexpr ListKernels list_table() { return {sift}; }

}  // namespace

COVEY_DEFINE_KERNELS(ListKernels, list_table);

}  // namespace covey::simd
