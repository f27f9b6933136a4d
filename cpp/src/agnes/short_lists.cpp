#include "agnes/short_lists.hpp"

#include <algorithm>
#include <numeric>

#include "search/block_pairs.hpp"

namespace covey::hierarchy {
namespace {

constexpr std::size_t kLeastTasks = 4;
constexpr std::size_t kMostQueriesPerTask = 48;
constexpr std::size_t kLeastSliceCost = 1 << 18;

// Calls `body(rows, columns, number)` for the patches of a tile that lie on or above the diagonal.
template <class Body>
void for_each_patch(RowRange from, RowRange to, const Body& body) {
  constexpr std::size_t kSide = simd::kSiftPatch;
  for (std::size_t top = from.begin; top < from.end; top += kSide) {
    for (std::size_t left = std::max(top, to.begin); left < to.end; left += kSide) {
      body(RowRange{top, std::min(from.end, top + kSide)}, RowRange{left, std::min(to.end, left + kSide)},
           (top - from.begin) / kSide * simd::kPatchesAcross + (left - to.begin) / kSide);
    }
  }
}

}  // namespace

void ShortLists::reset(std::size_t count) {
  cells_.resize(2 * count * length_);
  for (std::size_t list = 0; list < count; ++list) {
    std::fill_n(std::fill_n(cells(list), length_, kInfinity), length_, double{kNone});
  }
}

void ListScan::reset(std::size_t size) {
  size_ = size;
  spread.assign(size, 0);
  spread.resize(round_up(size, kWidth), std::numeric_limits<float>::infinity());
  leverage.assign(spread.size(), 0.5);
  group.resize(spread.size());
  std::iota(group.begin(), group.end(), Id{0});
}

float* ListScan::tile_of(std::size_t worker) {
  tiles_[worker].resize(std::max(tiles_[worker].size(), std::min(kWidth, size_) * kWidth), 0);
  return tiles_[worker].data();
}

simd::TileTerms ListScan::terms_for(const ShortLists& lists) const {
  const auto ask = [](const void* scan, Id a, Id b) {
    return static_cast<const ListScan*>(scan)->recheck(a, b);
  };
  return {spread.data(), leverage.data(), group.data(), recheck ? +ask : nullptr, this, unit, lists.length()};
}

void ListScan::scan_all(const Tile& tile, ShortLists& lists, TileGaps* gaps) {
  const auto sift = simd::kernels<simd::ListKernels>().sift;
  const simd::TileTerms terms = terms_for(lists);
  const Blocks blocks{size_, kWidth};
  lists.reset(size_);
  limits_.assign(spread.size(), std::numeric_limits<float>::infinity());
  const auto scan = [&](RowRange from, RowRange to, float* least, std::size_t worker) {
    float* values = tile_of(worker);
    tile(from, to, values, worker);
    Id slots[kWidth];
    std::iota(slots, slots + from.size(), static_cast<Id>(from.begin));
    sift({values,
          slots,
          from.size(),
          to.size(),
          to.begin,
          {lists.cells(from.begin), &limits_[from.begin]},
          {lists.cells(to.begin), &limits_[to.begin]}},
         terms, least);
  };
  const auto scan_tile = [&](RowRange from, RowRange to, std::size_t worker) {
    if (gaps == nullptr) return scan(from, to, nullptr, worker);
    if (gaps->are_known()) {
      return for_each_patch(from, to, [&](RowRange rows, RowRange columns, std::size_t) {
        if (gaps->is_chosen(rows.begin, columns.begin)) scan(rows, columns, nullptr, worker);
      });
    }
    float least[simd::kPatchesAcross * simd::kPatchesAcross];
    std::fill(std::begin(least), std::end(least), std::numeric_limits<float>::infinity());
    scan(from, to, least, worker);
    for_each_patch(from, to, [&](RowRange rows, RowRange columns, std::size_t number) {
      gaps->note(rows.begin, columns.begin, least[number]);
    });
  };
  // Sorted rows have their neighbours close by, so those come first.
  team_.for_blocks(blocks, [&](std::size_t begin, std::size_t end, std::size_t worker) {
    scan_tile({begin, end}, {begin, end}, worker);
  });
  for_each_block_pair(blocks, "neighbours", team_, [&](RowRange from, RowRange to, std::size_t worker) {
    if (from.begin != to.begin) scan_tile(from, to, worker);
  });
}

void ListScan::scan_some(Span<Id> queries, std::size_t pair_cost, const Tile& tile, ShortLists& lists) {
  const auto sift = simd::kernels<simd::ListKernels>().sift;
  const simd::TileTerms terms = terms_for(lists);
  const Blocks columns{size_, kWidth};
  const Blocks rows{queries.size(),
                    std::min(round_up(ceil_div(queries.size(), kLeastTasks), 8), kMostQueriesPerTask)};
  // When there are few queries, the columns are shared out too, and each slice has lists of its own.
  const std::size_t slices =
      std::clamp<std::size_t>(size_ * pair_cost / kLeastSliceCost, 1, ceil_div(kLeastTasks, rows.number()));
  const std::size_t step = scattering_step(columns.number());
  lists.reset(slices * queries.size());
  team_.for_each(rows.number() * slices, [&](std::size_t task, std::size_t worker) {
    const RowRange from{rows.begin(task / slices), rows.end(task / slices)};
    const std::size_t slice = task % slices;
    float limits[kMostQueriesPerTask];
    std::fill_n(limits, from.size(), std::numeric_limits<float>::infinity());
    const simd::TileLists own{lists.cells(slice * queries.size() + from.begin), limits};
    float* values = tile_of(worker);
    for (std::size_t turn = slice; turn < columns.number(); turn += slices) {
      const std::size_t block = (queries[from.begin] / kWidth + turn * step) % columns.number();
      tile(from, {columns.begin(block), columns.end(block)}, values, worker);
      sift({values,
            &queries[from.begin],
            from.size(),
            columns.end(block) - columns.begin(block),
            columns.begin(block),
            own,
            {}},
           terms, nullptr);
      if (recheck || from.size() > 1) team_.poll();
    }
  });
  for (std::size_t i = queries.size(); i < slices * queries.size(); ++i) {
    lists[i].drain([&](Neighbor entry) { lists[i % queries.size()].offer(entry.id, entry.cost); });
  }
}

}  // namespace covey::hierarchy
