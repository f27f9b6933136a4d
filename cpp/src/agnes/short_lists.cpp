#include "agnes/short_lists.hpp"

#include <algorithm>
#include <numeric>
#include <type_traits>
#include "search/block_pairs.hpp"

namespace covey::hierarchy {
namespace {

constexpr std::size_t kLeastTasks = 4;
constexpr std::size_t kMostQueriesPerTask = 48;
constexpr std::size_t kLeastSliceCost = 1 << 17;

// A limit for the kernel that lets through all that the list would take.
template <class T>
T limit_of(const ShortList& list, double unit) {
  const double limit = list.limit() * unit;
  if constexpr (std::is_same_v<T, double>) return limit;
  return limit < 1e38 ? static_cast<T>(limit * (1 + 0x1p-20) + 1e-37) : std::numeric_limits<T>::infinity();
}

}  // namespace

template <class T>
void ListScan<T>::reset(std::size_t size) {
  size_ = size;
  spread.assign(size, 0);
  spread.resize(round_up(size, kWidth), std::numeric_limits<T>::infinity());
  leverage.assign(spread.size(), 0.5);
  group.resize(spread.size());
  std::iota(group.begin(), group.end(), Id{0});
}

template <class T>
T* ListScan<T>::tile_of(std::size_t worker) {
  tiles_[worker].resize(std::max(tiles_[worker].size(), std::min(kWidth, size_) * kWidth), 0);
  return tiles_[worker].data();
}

template <class T>
double ListScan<T>::cost_of(T value, Id a, Id b, const Recheck& recheck) const {
  if (recheck) return recheck(a, b);
  if constexpr (std::is_same_v<T, double>) return value;
  return std::max<double>(value + spread[a] + spread[b], 0) / (leverage[a] + leverage[b]);
}

template <class T>
void ListScan<T>::scan_all(const Tile& tile, const Recheck& recheck, ShortList* lists) {
  const auto sift = simd::kernels<simd::SiftKernels<T>>().sift;
  Buffer<T> limits(spread.size(), std::numeric_limits<T>::infinity());
  const auto scan_tile = [&](RowRange from, RowRange to, std::size_t worker) {
    T* values = tile_of(worker);
    tile(from, to, values, worker);
    const simd::TileTerms<T> columns = terms(to.begin, &limits[to.begin]);
    Id hits[kWidth];
    for (auto a = static_cast<Id>(from.begin); a < from.end; ++a, values += kWidth) {
      if (from.begin == to.begin) std::fill_n(values, a - from.begin + 1, std::numeric_limits<T>::infinity());
      const std::size_t found = sift(values, terms(a, &limits[a]), columns, hits);
      for (std::size_t i = 0; i < found; ++i) {
        const auto b = static_cast<Id>(to.begin + hits[i]);
        const double cost = cost_of(values[hits[i]], a, b, recheck);
        for (const Id slot : {a, b}) {
          if (cost * unit > limits[slot]) continue;
          lists[slot].offer(a ^ b ^ slot, cost);
          limits[slot] = limit_of<T>(lists[slot], unit);
        }
      }
      if (recheck) team_.poll();
    }
  };
  for_each_block_pair({size_, kWidth}, "neighbours", team_, scan_tile);
}

template <class T>
void ListScan<T>::scan_some(Span<Id> queries, std::size_t pair_cost, const Tile& tile, const Recheck& recheck,
                            ShortList* lists) {
  const auto sift = simd::kernels<simd::SiftKernels<T>>().sift;
  const Blocks columns{size_, kWidth};
  const Blocks rows{queries.size(),
                    std::min(round_up(ceil_div(queries.size(), kLeastTasks), 8), kMostQueriesPerTask)};
  // When there are few queries, the columns are shared out too.
  const std::size_t slices =
      std::clamp<std::size_t>(size_ * pair_cost / kLeastSliceCost, 1, ceil_div(kLeastTasks, rows.number()));
  const std::size_t step = scattering_step(columns.number());
  static constexpr T kNoLimits[kWidth] = {};
  std::vector<ShortList> others((slices - 1) * queries.size(), lists[0]);
  team_.for_each(rows.number() * slices, [&](std::size_t task, std::size_t worker) {
    const RowRange from{rows.begin(task / slices), rows.end(task / slices)};
    const std::size_t slice = task % slices;
    ShortList* own = slice == 0 ? lists : others.data() + (slice - 1) * queries.size();
    Id hits[kWidth];
    for (std::size_t turn = slice; turn < columns.number(); turn += slices) {
      const std::size_t block = turn * step % columns.number();
      const RowRange to{columns.begin(block), columns.end(block)};
      T* values = tile_of(worker);
      tile(from, to, values, worker);
      for (std::size_t q = from.begin; q < from.end; ++q, values += kWidth) {
        const T limit = limit_of<T>(own[q], unit);
        const std::size_t found = sift(values, terms(queries[q], &limit), terms(to.begin, kNoLimits), hits);
        for (std::size_t i = 0; i < found; ++i) {
          const auto other = static_cast<Id>(to.begin + hits[i]);
          own[q].offer(other, cost_of(values[hits[i]], queries[q], other, recheck));
        }
      }
      team_.poll();
    }
  });
  for (std::size_t i = 0; i < others.size(); ++i) {
    for (const Neighbor& entry : others[i]) lists[i % queries.size()].offer(entry.id, entry.cost);
  }
}

template class ListScan<float>;
template class ListScan<double>;

}  // namespace covey::hierarchy
