#include "agnes/boruvka.hpp"

#include <algorithm>
#include <numeric>

#include "core/atomics.hpp"
#include "search/union_find.hpp"

namespace covey::hierarchy {

Forest::Forest(std::size_t size, Team& team)
    : team_(team),
      size_(size),
      group_(round_up(size, simd::kFanOut)),
      head_(size),
      head_cost_(size),
      proposals_(ceil_div(size, kBlock)),
      sizes_(size, 1),
      listed_costs_(size) {
  for (std::size_t point = 0; point < group_.size(); ++point)
    group_[point] = static_cast<Id>(std::min(point, size - 1));
  edges.reserve(size);
  advise_huge_pages(edges.data(), size * sizeof(Merge));
}

void Forest::forget_edges() {
  team_.for_blocks({groups(), rows_per_task(8)}, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t i = begin; i < end; ++i) listed_costs_[i].store(kInfinity, std::memory_order_relaxed);
  });
}

std::size_t Forest::list_spent(bool anew, std::size_t begin, std::size_t end, Id* spent) const {
  if (anew) {
    std::iota(spent, spent + (end - begin), static_cast<Id>(begin));
    return end - begin;
  }
  std::size_t count = 0;
  for (auto point = static_cast<Id>(begin); point < end; ++point) {
    const Id head = head_[point];
    spent[count] = point;
    count += static_cast<std::size_t>(head != kNone) &
             static_cast<std::size_t>(group_[std::min<std::size_t>(head, size_ - 1)] == group_[point]);
  }
  return count;
}

void Forest::lower_listed_costs(std::size_t begin, std::size_t end) {
  // Neighbouring points have few groups between them, so a small table takes most minima without a branch.
  constexpr std::size_t kSlots = 256;
  Neighbor table[kSlots];
  const auto flush = [&](const Neighbor& slot) {
    if (slot.id == kNone) return;
    std::atomic<double>& listed = listed_costs_[slot.id];
    if (sizes_[slot.id] == 1) return listed.store(slot.cost, std::memory_order_relaxed);
    lower_to(listed, slot.cost);
  };
  for (std::size_t point = begin; point < end; ++point) {
    Neighbor& slot = table[group_[point] % kSlots];
    if (slot.id != group_[point]) flush(std::exchange(slot, {group_[point], kInfinity}));
    slot.cost = std::min(slot.cost, head_cost_[point]);
  }
  for (const Neighbor& slot : table) flush(slot);
}

void Forest::propose_listed_edges() {
  team_.for_blocks({size_, kBlock}, [&](std::size_t begin, std::size_t end, std::size_t) {
    Id cheapest[kBlock];
    std::size_t count = 0;
    for (auto point = static_cast<Id>(begin); point < end; ++point) {
      cheapest[count] = point;
      count += static_cast<std::size_t>(head_cost_[point] <= listed_cost(group_[point])) &
               static_cast<std::size_t>(head_[point] != kNone);
    }
    Buffer<Merge>& out = proposals_[begin / kBlock];
    out.resize(count);
    for (std::size_t i = 0; i < count; ++i)
      out[i] = {cheapest[i], head_[cheapest[i]], head_cost_[cheapest[i]]};
  });
}

// Tied edges can close a cycle, but all of its edges then cost the same, and any one may be left out.
void Forest::join(const std::vector<char>& waits) {
  for (const Buffer<Merge>& block : proposals_) {
    for (const Merge& edge : block) {
      listed_costs_[group_[edge.a]].store(std::min(edge.cost, listed_cost(group_[edge.a])),
                                          std::memory_order_relaxed);
    }
  }
  UnionFind sets(groups(), team_);
  for (const Buffer<Merge>& block : proposals_) {
    team_.poll();
    for (const Merge& edge : block) {
      const Id own = group_[edge.a];
      if (edge.cost > listed_cost(own) || own == largest_ || (!waits.empty() && waits[own] != 0)) continue;
      listed_costs_[own].store(-kInfinity, std::memory_order_relaxed);  // one edge a group
      if (sets.unite(own, group_[edge.b])) edges.push_back(edge);
    }
  }
  report_merges(team_, edges.size(), size_);

  Buffer<Id> renamed(groups());
  Id count = 0;
  for (Id old = 0; old < renamed.size(); ++old) {
    const Id root = sets.find(old);
    const Id size = std::exchange(sizes_[old], 0);
    renamed[old] = count;
    count += root == old ? 1 : 0;
    sizes_[renamed[old] = renamed[root]] += size;
  }
  sizes_.resize(count);
  largest_ = static_cast<Id>(std::max_element(sizes_.begin(), sizes_.end()) - sizes_.begin());
  team_.for_blocks({group_.size(), rows_per_task(8)}, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t point = begin; point < end; ++point) group_[point] = renamed[group_[point]];
  });
}

}  // namespace covey::hierarchy
