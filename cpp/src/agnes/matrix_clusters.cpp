#include "agnes/matrix_clusters.hpp"

#include <algorithm>
#include <numeric>

#include "core/fetch.hpp"
#include "simd/linkage_kernels.hpp"

namespace covey::hierarchy {
namespace {

// A sweep costs about as much as merging and searching for one cluster in this many through the columns.
constexpr std::size_t kSweepShare = 40;
constexpr std::size_t kColumnBlock = 2048;
constexpr std::size_t kRowsAhead = 24;

}  // namespace

MatrixClusters::MatrixClusters(Triangle costs, std::vector<double> weights, Linkage linkage, Team& team)
    : costs_(std::move(costs)), linkage_(linkage), team_(team), live_(size()), weights_(std::move(weights)) {
  std::iota(live_.begin(), live_.end(), Id{0});
  slot_of_ = ids_ = live_;
  for (const Id slot : live_) rows_.push_back(costs_.row(slot));
}

void MatrixClusters::search_block(Id query, std::size_t begin, std::size_t end, Neighbor& nearest) const {
  Neighbor best;
  std::size_t i = begin;
  for (; i < end && live_[i] < query; ++i) {
    fetch(rows_[live_[std::min(i + kRowsAhead, end - 1)]] + query);
    best.offer(live_[i], rows_[live_[i]][query]);
  }
  if (i < end && live_[i] == query) ++i;
  for (const double* row = rows_[query]; i < end; ++i) best.offer(live_[i], row[live_[i]]);
  nearest = best;
}

void MatrixClusters::find_nearest(Span<Id> queries, Neighbor* nearest) {
  if (known_.empty() && queries.size() > 4 + 4 * live_.size() / kSweepShare) sweep();
  if (!known_.empty()) {
    for (const Id id : queries) *nearest++ = known_[slot_of_[id]];
    return;
  }
  const Blocks blocks{live_.size(), kColumnBlock};
  std::vector<Neighbor> parts(blocks.number() * queries.size());
  team_.for_blocks(blocks, [&](std::size_t begin, std::size_t end, std::size_t) {
    Neighbor* part = parts.data() + begin / kColumnBlock * queries.size();
    for (const Id id : queries) search_block(slot_of_[id], begin, end, *part++);
  });
  for (std::size_t q = 0; q < queries.size(); ++q) {
    Neighbor best;
    for (std::size_t i = q; i < parts.size(); i += queries.size()) best.offer(parts[i].id, parts[i].cost);
    nearest[q] = {ids_[best.id], best.cost};
  }
}

void MatrixClusters::merge(Span<Merge> pairs) {
  known_.clear();
  for (const Merge& pair : pairs) {
    const Id a = slot_of_[pair.a];
    const Id b = slot_of_[pair.b];
    pairs_.push_back({Union(linkage_, weights_[a], weights_[b], pair.cost), a, b, rows_[a]});
    ids_[a] = kNone;
  }
  std::sort(pairs_.begin(), pairs_.end(), [](const Pair& x, const Pair& y) { return x.b < y.b; });
  if (pairs.size() == 1) {
    live_.erase(std::lower_bound(live_.begin(), live_.end(), pairs_[0].a));
  } else {
    live_.erase(std::remove_if(live_.begin(), live_.end(), [&](Id slot) { return ids_[slot] == kNone; }),
                live_.end());
  }
  if (pairs.size() > 1 + live_.size() / kSweepShare || 2 * live_.size() < rows_.size()) return sweep();

  team_.for_blocks({live_.size(), ceil_div(kColumnBlock, std::min<std::size_t>(pairs.size(), 16))},
                   [&](std::size_t begin, std::size_t end, std::size_t) { update(begin, end); });
  for (const Pair& pair : pairs_) weights_[pair.b] = pair.weight;
  pairs_.clear();
}

// A row reads only itself and rows that have just died, so rows can be updated in any order.
template <Linkage Kind>
void MatrixClusters::update_rows(std::size_t begin, std::size_t end) {
  const Pair* const last = pairs_.data() + pairs_.size();
  const double* const weights = weights_.data();
  const Pair* later = std::partition_point<const Pair*>(
      pairs_.data(), last, [&](const Pair& pair) { return pair.b < live_[begin]; });
  for (std::size_t i = begin; i < end && later != last; ++i) {
    const Id slot = live_[i];
    double* const row = rows_[slot];
    if (later->b != slot) {
      // Several pairs keep enough reads in flight by themselves.
      if (pairs_.size() == 1) {
        const double* const ahead = rows_[live_[std::min(i + kRowsAhead, end - 1)]];
        fetch(ahead + later->b);
        if (later->a > slot) fetch(ahead + later->a);
      }
      for (const Pair* pair = later; pair != last; ++pair) {
        const double* const places[] = {pair->row_a + slot, row + pair->a};  // A branch would mispredict.
        const double* const from_a = places[pair->a > slot ? 1 : 0];
        fetch(from_a + kRowsAhead);
        row[pair->b] = pair->cost_to(Kind, *from_a, row[pair->b], weights[slot]);
      }
      continue;
    }
    const Pair own = *later++;
    for (std::size_t j = slot + 1, count = rows_.size(); j < count; ++j) {
      row[j] = own.cost_to(Kind, own.row_a[j], row[j], weights[j]);
    }
    for (const Pair* pair = later; pair != last; ++pair) {
      const Id a = pair->a;
      const double from_a = a > slot ? row[a]
                                     : own.cost_to(Kind, a > own.a ? own.row_a[a] : pair->row_a[own.a],
                                                   pair->row_a[slot], weights[a]);
      row[pair->b] = pair->cost_to(Kind, from_a, row[pair->b], own.weight);
    }
  }
}

void MatrixClusters::update(std::size_t begin, std::size_t end) {
  // Weighted linkage differs from average linkage only in a union's shares.
  if (linkage_ == Linkage::complete) return update_rows<Linkage::complete>(begin, end);
  if (linkage_ == Linkage::ward) return update_rows<Linkage::ward>(begin, end);
  update_rows<Linkage::average>(begin, end);
}

void MatrixClusters::sweep() {
  const std::size_t count = live_.size();
  const auto& kernels = simd::kernels<simd::LinkageKernels>();
  struct Columns {
    Buffer<double> least;
    Buffer<double> row;
  };
  PerWorker<Columns> columns(team_.size());
  known_.assign(count, {});
  const bool has_dead = count < rows_.size();
  team_.for_blocks({count, std::max<std::size_t>(16, rows_per_task(count))},
                   [&](std::size_t begin, std::size_t end, std::size_t worker) {
                     Columns& own = columns[worker];
                     own.least.resize(count, kInfinity);
                     own.row.resize(count, 0);
                     for (std::size_t i = begin; i < end; ++i) {
                       update(i, i + 1);
                       const double* from = rows_[live_[i]];
                       double* row = rows_[live_[i]] += live_[i] - i;
                       if (has_dead) {
                         // The next row's update jumps about in it, so it must be in the cache by then.
                         const double* next = i + 1 < end ? rows_[live_[i + 1]] : from;
                         const Id* live = live_.data();
                         for (std::size_t j = i + 1; j < count; ++j) {
                           fetch(next + live[j]);
                           row[j] = from[live[j]];
                         }
                       }
                       known_[i].id = kernels.survey_row(row, i, count, own.least.data(), own.row.data());
                       if (known_[i].id != kNone) known_[i].cost = row[known_[i].id];
                     }
                   });
  for (std::size_t worker = 0; worker < columns.size(); ++worker) {
    const Columns& own = columns[worker];
    for (std::size_t j = 0; j < own.least.size(); ++j) {
      const Neighbor found{static_cast<Id>(own.row[j]), own.least[j]};
      // Among equals the next later cluster wins. If all chose the first, only one pair of them could merge.
      const bool has_later = known_[j].id > j && known_[j].id != kNone;
      if (found.cost == known_[j].cost && !has_later) known_[j].id = std::min(known_[j].id, found.id);
      known_[j].offer(found.id, found.cost);
    }
  }

  for (const Pair& pair : pairs_) weights_[pair.b] = pair.weight;
  pairs_.clear();
  for (Id slot = 0; slot < count; ++slot) {
    const Id old = std::exchange(live_[slot], slot);
    rows_[slot] = rows_[old];
    weights_[slot] = weights_[old];
    ids_[slot] = ids_[old];
    slot_of_[ids_[slot]] = slot;
  }
  rows_.resize(count);
  for (Neighbor& nearest : known_) nearest.id = ids_[nearest.id];
}

}  // namespace covey::hierarchy
