// Short lists of nearest neighbours, gathered from tiles of all the pairs.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "agnes/clusters.hpp"
#include "agnes/tile_gaps.hpp"
#include "core/buffer.hpp"
#include "covey/metric.hpp"
#include "simd/list_kernels.hpp"

namespace covey::hierarchy {

/// A view of the cheapest neighbours so far, cheapest first. Unused entries are kNone at an infinite cost.
class ShortList {
 public:
  static constexpr std::size_t kUsual = simd::kListBlock;
  static constexpr std::size_t kLongest = 3 * simd::kListBlock;

  ShortList(double* cells, std::size_t length) : costs_(cells), ids_(cells + length), length_(length) {}

  Neighbor operator[](std::size_t place) const { return {static_cast<Id>(ids_[place]), costs_[place]}; }
  void set(std::size_t place, Neighbor entry) {
    ids_[place] = entry.id;
    costs_[place] = entry.cost;
  }

  /// No neighbour that was offered and is not listed costs less.
  double limit() const { return costs_[length_ - 1]; }

  void offer(Id id, double cost) {
    if (!(cost < limit())) return;
    std::size_t place = length_ - 1;
    for (; place > 0 && cost < costs_[place - 1]; --place) set(place, (*this)[place - 1]);
    set(place, {id, cost});
  }

  /// Empties the list, and then calls `body` for each entry that it had.
  template <class Body>
  void drain(const Body& body) {
    Neighbor entries[kLongest];
    std::size_t count = 0;
    for (; count < length_ && ids_[count] != kNone; ++count) {
      entries[count] = (*this)[count];
      set(count, {});
    }
    std::for_each(entries, entries + count, body);
  }

 private:
  double* costs_;
  double* ids_;
  std::size_t length_;
};

/// Lists of one length.
class ShortLists {
 public:
  explicit ShortLists(std::size_t count = 0, std::size_t length = ShortList::kUsual) : length_(length) {
    reset(count);
  }

  /// Makes `count` empty lists.
  void reset(std::size_t count);

  std::size_t length() const { return length_; }
  double* cells(std::size_t list) { return cells_.data() + 2 * list * length_; }
  ShortList operator[](std::size_t list) { return {cells(list), length_}; }

 private:
  std::size_t length_;
  Buffer<double> cells_;
};

/// Makes lists for slots, from tiles of values (see simd::TileTerms).
class ListScan {
 public:
  static constexpr std::size_t kWidth = simd::kSiftWidth;

  /// Writes the values of some rows against the slots in `to`, `kWidth` apart.
  using Tile = std::function<void(RowRange from, RowRange to, float* out, std::size_t worker)>;

  explicit ListScan(Team& team) : team_(team), tiles_(team.size()) {}

  /// Makes `size` slots without spread, whose costs are their values, each in a group of its own.
  void reset(std::size_t size);
  std::size_t size() const { return size_; }

  /// A list for every slot, from each tile on or above the diagonal once. Given `gaps`, it notes them,
  /// or takes only what is chosen there if they are known.
  void scan_all(const Tile& tile, ShortLists& lists, TileGaps* gaps = nullptr);

  /// A list for each query. The rows of a tile count through `queries`. `pair_cost` is that of one value.
  void scan_some(Span<Id> queries, std::size_t pair_cost, const Tile& tile, ShortLists& lists);

  /// By slot. An infinite spread leaves a slot out.
  Buffer<float> spread;
  Buffer<float> leverage;
  Buffer<Id> group;
  /// If set, tiles hold only lower bounds, and this gives the cost to list for two slots.
  std::function<double(Id, Id)> recheck;
  /// At least what a listed cost of one comes to in the tiles.
  double unit = 1;

 private:
  simd::TileTerms terms_for(const ShortLists& lists) const;
  float* tile_of(std::size_t worker);

  Team& team_;
  std::size_t size_ = 0;
  Buffer<float> limits_;
  PerWorker<Buffer<float>> tiles_;
};

}  // namespace covey::hierarchy
