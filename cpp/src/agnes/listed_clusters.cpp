#include "agnes/listed_clusters.hpp"

#include <algorithm>
#include <numeric>

namespace covey::hierarchy {
namespace {

constexpr double kBeyondAnyCost = 1e308;  // Unlike infinity, it is safe in the update formulas.

bool is_listed(const ShortList& list, Id id) {
  return std::any_of(list.begin(), list.end(), [&](const Neighbor& entry) { return entry.id == id; });
}

}  // namespace

ListedClusters::ListedClusters(const Coordinates& points, Centers& centers, Team& team)
    : centers_(centers),
      team_(team),
      screen_(points.view(), team),
      lists_(size()),
      rest_(size(), -kInfinity),
      sets_(size(), team),
      name_of_root_(size()) {
  std::iota(name_of_root_.begin(), name_of_root_.end(), Id{0});
  for (Id id = 0; id < size(); ++id) {
    screen_.set_leverage(id, centers.leverage(id));
    least_weight_ = std::min(least_weight_, centers.weight(id));
  }
}

ListedClusters::ListedClusters(const Coordinates& points, Members& members, Team& team)
    : ListedClusters(points, static_cast<Centers&>(members), team) {
  // Longer lists leave a smaller matrix, which matters more the more points there are.
  lists_.assign(size(), ShortList(std::clamp(size() / 700, ShortList::kUsual, ShortList::kLongest)));
  renew(name_of_root_, {});
  can_renew_ = false;
  for (Id id = 0; id < size(); ++id) {
    rest_[id] = members.cost_from(rest_[id]);
    for (Neighbor& entry : lists_[id]) {
      if (entry.id != kNone) entry.cost = members.cost_from(entry.cost);
    }
  }
}

void ListedClusters::renew(Span<Id> ids, const Screen::Cost& exact) {
  for (const Id id : screen_.renew(ids, exact, lists_.data())) rest_[id] = lists_[id].limit();
}

// Computes the costs that might be the least. The answer is kNone if an unlisted cluster might be nearer.
Neighbor ListedClusters::resolve(Id id) {
  if (centers_.is_unwieldy(id)) return {kNone, -kInfinity};
  Neighbor best;
  ShortList updated(lists_[id].length);
  for (const Neighbor& entry : lists_[id]) {
    if (entry.id == kNone) break;
    const Id other = current(entry.id);
    if (other == id || is_listed(updated, other)) continue;
    double cost = entry.cost;
    if (cost < best.cost) {
      cost = centers_.cost(id, other, kInfinity);
      best.offer(other, cost);
    }
    updated.offer(other, cost);
  }
  lists_[id] = updated;
  return best.cost <= rest_[id] ? best : Neighbor{kNone, rest_[id]};
}

void ListedClusters::find_nearest(Span<Id> queries, Neighbor* nearest) {
  std::fill_n(nearest, queries.size(), Neighbor{});
  std::vector<Id> open(queries.begin(), queries.end());
  const Blocks blocks{queries.size(), rows_per_task(2048 + 16 * centers_.dims())};
  // First the lists as they are, then new ones from the screen. Where ties or its error bound defeat those
  // too, it lists true costs, and then the first entry is the answer.
  for (int attempt = 0; !open.empty(); ++attempt) {
    if (attempt == 1) renew(open, {});
    if (attempt == 2) renew(open, [&](Id a, Id b) { return centers_.cost(a, b, kInfinity); });
    team_.for_blocks(blocks, [&](std::size_t begin, std::size_t end, std::size_t) {
      for (std::size_t i = begin; i < end; ++i) {
        if (nearest[i].id == kNone)
          nearest[i] = attempt < 2 ? resolve(queries[i]) : lists_[queries[i]].entries[0];
      }
    });
    open.clear();
    for (std::size_t i = 0; can_renew_ && i < queries.size(); ++i) {
      if (nearest[i].id == kNone) open.push_back(queries[i]);
    }
  }
}

// Replaces the list of a union with the cheapest of what its parts listed.
void ListedClusters::inherit(const Merge& pair) {
  if (rest_[pair.b] == -kInfinity) return lists_[pair.b].clear();
  Id others[2 * ShortList::kLongest];
  Id* end = others;
  for (const Id part : {pair.a, pair.b}) {
    for (const Neighbor& entry : lists_[part]) {
      if (entry.id == kNone) break;
      const Id other = current(entry.id);
      if (other != pair.b && std::find(others, end, other) == end) *end++ = other;
    }
  }
  ShortList& list = lists_[pair.b];
  list.clear();
  double& rest = rest_[pair.b];
  for (const Id* other = others; other != end; ++other) {
    const double cost = centers_.cost(pair.b, *other, rest);
    if (cost < rest) list.offer(*other, cost);
    rest = std::min(rest, list.limit());
  }
}

void ListedClusters::merge(Span<Merge> pairs) {
  const Linkage linkage = centers_.linkage();
  for (const Merge& pair : pairs) {
    const auto rest_of = [&](Id part) { return std::clamp(rest_[part], pair.cost, kBeyondAnyCost); };
    const Union both(linkage, centers_.weight(pair.a), centers_.weight(pair.b), pair.cost);
    centers_.merge(pair);
    const bool inherits = is_reducible(linkage) && !centers_.is_unwieldy(pair.b);
    rest_[pair.b] =
        inherits ? both.cost_to(linkage, rest_of(pair.a), rest_of(pair.b), least_weight_) : -kInfinity;
    sets_.unite(pair.a, pair.b);
    name_of_root_[sets_.find(pair.b)] = pair.b;
    if (!can_renew_) continue;
    screen_.remove(pair.a);
    screen_.move(pair.b, centers_.center(pair.b), centers_.spread(pair.b));
    screen_.set_leverage(pair.b, centers_.leverage(pair.b));
    team_.poll();
  }
  team_.for_blocks({pairs.size(), rows_per_task(8192 + 64 * centers_.dims())},
                   [&](std::size_t begin, std::size_t end, std::size_t) {
                     for (std::size_t i = begin; i < end; ++i) inherit(pairs[i]);
                   });
}

}  // namespace covey::hierarchy
