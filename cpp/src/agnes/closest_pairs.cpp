// Merges the closest pair, one at a time, with lazily renewed neighbours (after Müllner 2011, "Modern
// hierarchical, agglomerative clustering algorithms").
//
// Each cluster has one offer on a heap: its nearest neighbour when it last searched. It saw all the
// clusters that are older, so no pair is closer than the cheapest offer.
#include <algorithm>
#include <numeric>
#include <queue>
#include <tuple>

#include "agnes/clusters.hpp"

namespace covey::hierarchy {
namespace {

struct Offer {
  double cost;
  Id from;
  Id to;
  Id time;  // the number of merges before it was made

  bool operator<(const Offer& other) const {
    return std::tie(cost, from, time) > std::tie(other.cost, other.from, other.time);
  }
};

std::priority_queue<Offer> first_offers(Clusters& clusters, Team& team) {
  std::vector<Id> all(clusters.size());
  std::iota(all.begin(), all.end(), Id{0});
  std::vector<Neighbor> nearest;
  grow_polling(nearest, all.size(), {}, team);
  clusters.find_nearest(all, nearest.data());
  std::vector<Offer> room;
  room.reserve(all.size());
  std::priority_queue<Offer> offers({}, std::move(room));
  for_each_polling(all.size(), team,
                   [&](std::size_t i) { offers.push({nearest[i].cost, all[i], nearest[i].id, 0}); });
  return offers;
}

}  // namespace

std::vector<Merge> merge_closest_pairs(Clusters& clusters, Team& team) {
  std::priority_queue<Offer> offers = first_offers(clusters, team);
  std::vector<Id> changed_at(clusters.size(), 0);
  std::vector<Merge> merges;
  merges.reserve(clusters.size());
  while (true) {
    const Offer offer = offers.top();
    offers.pop();
    if (changed_at[offer.from] > offer.time) continue;
    Id searcher = offer.from;
    if (changed_at[offer.to] <= offer.time) {
      searcher = std::max(offer.from, offer.to);
      merges.push_back({std::min(offer.from, offer.to), searcher, offer.cost});
      if (merges.size() + 1 == clusters.size()) return merges;
      changed_at[offer.from] = changed_at[offer.to] = static_cast<Id>(merges.size());
      clusters.merge({&merges.back(), 1});
      report_merges(team, merges.size(), clusters.size());
    } else {
      team.poll();  // One merge can leave any number of offers stale.
    }
    Neighbor nearest;
    clusters.find_nearest({&searcher, 1}, &nearest);
    if (nearest.id != kNone)
      offers.push({nearest.cost, searcher, nearest.id, static_cast<Id>(merges.size())});
  }
}

}  // namespace covey::hierarchy
