// Short lists of nearest neighbours, gathered from tiles of all the pairs.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <vector>

#include "agnes/clusters.hpp"
#include "core/buffer.hpp"
#include "covey/metric.hpp"
#include "simd/linkage_kernels.hpp"

namespace covey::hierarchy {

/// The cheapest neighbours so far, cheapest first. Unused entries are kNone at an infinite cost.
struct ShortList {
  static constexpr std::size_t kUsual = 8;
  static constexpr std::size_t kLongest = 24;

  explicit ShortList(std::size_t wanted = kUsual) : length(wanted) {}

  Neighbor* begin() { return entries.data(); }
  Neighbor* end() { return entries.data() + length; }
  const Neighbor* begin() const { return entries.data(); }
  const Neighbor* end() const { return entries.data() + length; }
  void clear() { std::fill(begin(), end(), Neighbor{}); }

  /// No neighbour that was offered and is not listed costs less.
  double limit() const { return entries[length - 1].cost; }

  void offer(Id id, double cost) {
    if (!(cost < limit())) return;
    std::size_t place = length - 1;
    for (; place > 0 && cost < entries[place - 1].cost; --place) entries[place] = entries[place - 1];
    entries[place] = {id, cost};
  }

  std::size_t length;
  std::array<Neighbor, kLongest> entries;
};

/// Fills empty lists for slots, from tiles of values of type T (see simd::TileTerms).
template <class T>
class ListScan {
 public:
  static constexpr std::size_t kWidth = simd::kSiftWidth;

  /// Writes the values of some rows against the slots in `to`, `kWidth` apart.
  using Tile = std::function<void(RowRange from, RowRange to, T* out, std::size_t worker)>;
  /// If set, tiles hold only lower bounds, and this gives the cost to list for two slots.
  using Recheck = std::function<double(Id, Id)>;

  explicit ListScan(Team& team) : team_(team), tiles_(team.size()) {}

  /// Makes `size` slots without spread, whose costs are their values, each in a group of its own.
  void reset(std::size_t size);
  std::size_t size() const { return size_; }

  /// Lists for every slot, from each tile on or above the diagonal once.
  void scan_all(const Tile& tile, const Recheck& recheck, ShortList* lists);

  /// Lists for some slots. The rows of a tile count through `queries`. `pair_cost` is that of one value.
  void scan_some(Span<Id> queries, std::size_t pair_cost, const Tile& tile, const Recheck& recheck,
                 ShortList* lists);

  /// By slot. An infinite spread leaves a slot out.
  Buffer<T> spread;
  Buffer<T> leverage;
  Buffer<Id> group;
  /// What a listed cost of one comes to in the tiles.
  double unit = 1;

 private:
  simd::TileTerms<T> terms(std::size_t slot, const T* limit) const {
    return {&spread[slot], &leverage[slot], &group[slot], limit};
  }
  double cost_of(T value, Id a, Id b, const Recheck& recheck) const;
  T* tile_of(std::size_t worker);

  Team& team_;
  std::size_t size_ = 0;
  PerWorker<Buffer<T>> tiles_;
};

}  // namespace covey::hierarchy
