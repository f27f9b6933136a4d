#include "agnes/listed_clusters.hpp"

#include <algorithm>
#include <numeric>

namespace covey::hierarchy {
namespace {

constexpr double kBeyondAnyCost = 1e308;  // Unlike infinity, it is safe in the update formulas.

// A set of a few clusters.
class Seen {
 public:
  /// Returns false if it was there.
  bool add(Id id) {
    // The filter settles most without a search.
    const std::uint64_t bit = std::uint64_t{1} << id % 64;
    if ((filter_ & bit) != 0 && std::find(ids_, ids_ + count_, id) != ids_ + count_) return false;
    filter_ |= bit;
    ids_[count_++] = id;
    return true;
  }

  const Id* begin() const { return ids_; }
  const Id* end() const { return ids_ + count_; }

 private:
  std::uint64_t filter_ = 0;
  std::size_t count_ = 0;
  Id ids_[2 * ShortList::kLongest];
};

// Longer lists leave a smaller matrix, which matters more the more points there are.
std::size_t length_for_members(std::size_t points) {
  return std::clamp(round_up(points / 1000, ShortList::kUsual), ShortList::kUsual, ShortList::kLongest);
}

}  // namespace

ListedClusters::ListedClusters(const Coordinates& points, ClusterCenters& centers, Team& team,
                               std::size_t list_length)
    : centers_(centers),
      team_(team),
      screen_(points.view(), list_length, team),
      lists_(size(), list_length),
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
    : ListedClusters(points, members, team, length_for_members(points.size())) {
  renew(name_of_root_, {});
  can_renew_ = false;
  for (Id id = 0; id < size(); ++id) {
    rest_[id] = members.cost_from(rest_[id]);
    lists_[id].drain([&](Neighbor entry) { lists_[id].offer(entry.id, members.cost_from(entry.cost)); });
  }
}

void ListedClusters::renew(Span<Id> ids, const Screen::Cost& exact) {
  for (const Id id : screen_.renew(ids, exact, lists_)) rest_[id] = lists_[id].limit();
}

// Computes the costs that might be the least. The answer is kNone if an unlisted cluster might be nearer.
Neighbor ListedClusters::resolve(Id id) {
  if (centers_.is_unwieldy(id)) return {kNone, -kInfinity};
  Neighbor best;
  ShortList list = lists_[id];
  Seen seen;
  list.drain([&](Neighbor entry) {
    const Id other = current(entry.id);
    if (other == id || !seen.add(other)) return;
    if (entry.cost < best.cost) {
      entry.cost = centers_.cost(id, other, kInfinity);
      best.offer(other, entry.cost);
    }
    list.offer(other, entry.cost);
  });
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
        if (nearest[i].id == kNone) nearest[i] = attempt < 2 ? resolve(queries[i]) : lists_[queries[i]][0];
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
  double& rest = rest_[pair.b];
  Seen others;
  for (const Id part : {pair.a, pair.b}) {
    lists_[part].drain([&](Neighbor entry) {
      if (rest > -kInfinity) others.add(current(entry.id));
    });
  }
  ShortList list = lists_[pair.b];
  for (const Id other : others) {
    if (other == pair.b) continue;
    const double cost = centers_.cost(pair.b, other, rest);
    if (cost < rest) list.offer(other, cost);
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
    screen_.move(pair.b, centers_.center(pair.b), centers_.remainder(pair.b), centers_.spread(pair.b));
    screen_.set_leverage(pair.b, centers_.leverage(pair.b));
    team_.poll();
  }
  team_.for_blocks({pairs.size(), rows_per_task(8192 + 64 * centers_.dims())},
                   [&](std::size_t begin, std::size_t end, std::size_t) {
                     for (std::size_t i = begin; i < end; ++i) inherit(pairs[i]);
                   });
}

}  // namespace covey::hierarchy
