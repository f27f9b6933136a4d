#include "agnes/graph_clusters.hpp"

#include <algorithm>
#include <cmath>

namespace covey::hierarchy {
namespace {

constexpr std::size_t kLeastHubLinks = 128;
constexpr std::size_t kHubRatio =
    16;  // to the cluster that it takes in: in links, and with centres in weight

}  // namespace

GraphClusters::GraphClusters(std::vector<Merge> links, std::vector<double> weights, Linkage linkage,
                             ClusterCenters* centers, Team& team)
    : links_(std::move(links)),
      versions_(links_.size()),
      weights_(std::move(weights)),
      linkage_(linkage),
      centers_(centers),
      team_(team),
      vertices_(size()),
      vertex_of_(size()),
      link_to_(size(), kNone) {
  std::vector<Id> degrees(size());
  for_each_polling(links_.size(), team, [&](std::size_t i) {
    for (const Id end : {links_[i].a, links_[i].b}) ++degrees[end];
  });
  for_each_polling(size(), team, [&](std::size_t id) {
    vertices_[id].links.reserve(degrees[id]);
    vertices_[id].name = vertex_of_[id] = static_cast<Id>(id);
  });
  for_each_polling(links_.size(), team, [&](std::size_t i) {
    for (const Id end : {links_[i].a, links_[i].b}) vertices_[end].links.push_back(static_cast<Id>(i));
  });
}

// Calls `body(link, other end)`, and drops the links that have been cut from the list.
template <class Body>
void GraphClusters::for_each_link(Id vertex, const Body& body) {
  std::vector<Id>& list = vertices_[vertex].links;
  std::size_t kept = 0;
  for (const Id link : list) {
    if (links_[link].a == kNone) continue;
    list[kept++] = link;
    body(link, links_[link].a ^ links_[link].b ^ vertex);
  }
  list.resize(kept);
}

double GraphClusters::cost_between(Id vertex, Id other) const {
  return centers_->cost(vertices_[vertex].name, vertices_[other].name, kInfinity);
}

double GraphClusters::key_of(const Hub& hub, double cost) const {
  return centers_ != nullptr ? std::sqrt(cost) + hub.drift : cost;
}

// Puts a link, whose cost is up to date, on the heap of a hub.
void GraphClusters::enter(Id vertex, Id link, Id other) {
  Hub& hub = *vertices_[vertex].hub;
  const bool moves_unseen = centers_ != nullptr && vertices_[other].hub;
  hub.heap.push({moves_unseen ? -kInfinity : key_of(hub, links_[link].cost), link, versions_[link]});
  if (centers_ != nullptr && !moves_unseen)
    hub.least_leverage = std::min(hub.least_leverage, centers_->leverage(vertices_[other].name));
}

// Brings a link up to date after its cost or one of its ends has changed.
void GraphClusters::renew(Id vertex, Id link, Id other) {
  if (centers_ != nullptr) links_[link].cost = cost_between(vertex, other);
  for (const Id end : {vertex, other}) versions_[link] += vertices_[end].hub ? 1 : 0;
  for (const Id end : {vertex, other}) {
    if (!vertices_[end].hub) continue;
    vertices_[end].hub->link_to[vertex ^ other ^ end] = link;
    enter(end, link, vertex ^ other ^ end);
  }
}

Neighbor GraphClusters::nearest_to_hub(Id vertex) {
  Hub& hub = *vertices_[vertex].hub;
  Neighbor best;
  popped_.clear();
  for (; !hub.heap.empty() && hub.heap.top().key < key_of(hub, best.cost); hub.heap.pop()) {
    const Entry& entry = hub.heap.top();
    Merge& link = links_[entry.link];
    if (link.a == kNone || entry.version != versions_[entry.link]) continue;
    if (centers_ != nullptr) link.cost = cost_between(link.a, link.b);
    best.offer(vertices_[link.a ^ link.b ^ vertex].name, link.cost);
    popped_.push_back(entry.link);
  }
  for (const Id link : popped_) enter(vertex, link, links_[link].a ^ links_[link].b ^ vertex);
  return best;
}

void GraphClusters::find_nearest(Span<Id> queries, Neighbor* nearest) {
  for_each_polling(queries.size(), team_, [&](std::size_t i) {
    const Id vertex = vertex_of_[queries[i]];
    if (vertices_[vertex].hub) {
      nearest[i] = nearest_to_hub(vertex);
      return;
    }
    Neighbor best;
    for_each_link(vertex, [&](Id link, Id other) {
      const bool is_stale = centers_ != nullptr && vertices_[other].hub;
      best.offer(vertices_[other].name, is_stale ? cost_between(vertex, other) : links_[link].cost);
    });
    nearest[i] = best;
  });
}

// `from` is the union's part a.
void GraphClusters::move_links(Id from, Id to, const Union& both) {
  const Hub* hub = vertices_[to].hub.get();
  if (hub == nullptr) for_each_link(to, [&](Id link, Id other) { link_to_[other] = link; });
  for_each_link(from, [&](Id link, Id other) {
    Id twin = link_to_[other];
    if (hub != nullptr) {
      if (const auto found = hub->link_to.find(other); found != hub->link_to.end()) twin = found->second;
    }
    if (other != to && twin == kNone) {
      links_[link] = {to, other, links_[link].cost};
      vertices_[to].links.push_back(twin = link);
    } else {
      links_[link].a = kNone;
      if (other == to) return;
      links_[twin].cost = both.cost_to(linkage_, links_[link].cost, links_[twin].cost, 1);
    }
    if (hub != nullptr || centers_ == nullptr) renew(to, twin, other);
  });
  link_to_[from] = kNone;
  vertices_[from] = {};
  if (hub != nullptr) return;
  for_each_link(to, [&](Id link, Id other) {
    link_to_[other] = kNone;
    if (centers_ != nullptr) renew(to, link, other);
  });
}

void GraphClusters::merge_pair(const Merge& pair) {
  const auto degree = [&](Id id) { return vertices_[vertex_of_[id]].links.size(); };
  const Id small = degree(pair.a) <= degree(pair.b) ? pair.a : pair.b;
  const Id large = pair.a ^ pair.b ^ small;
  const Id from = vertex_of_[small];
  const Id to = vertex_of_[large];
  const Union both(linkage_, weights_[small], weights_[large], pair.cost);
  const bool makes_hub = degree(large) >= std::max(kLeastHubLinks, kHubRatio * degree(small)) &&
                         (centers_ == nullptr || kHubRatio * both.share_a < 1);
  std::unique_ptr<Hub>& hub = vertices_[to].hub;
  weights_[pair.b] = both.weight;
  vertex_of_[pair.b] = to;
  vertices_[to].name = pair.b;
  if (centers_ != nullptr) {
    const double squared_gap = pair.cost * (centers_->leverage(pair.a) + centers_->leverage(pair.b));
    centers_->merge(pair);
    if (hub && squared_gap > 0) {
      const double step =
          both.share_a * std::sqrt(squared_gap) / std::sqrt(centers_->leverage(pair.b) + hub->least_leverage);
      hub->drift = (hub->drift + step) * (1 + 1e-14);  // Rounding must not shrink it.
    }
  }
  move_links(from, to, both);
  if (hub || !makes_hub) return;
  hub = std::make_unique<Hub>();
  for_each_link(to, [&](Id link, Id other) { renew(to, link, other); });
}

void GraphClusters::merge(Span<Merge> pairs) {
  for (const Merge& pair : pairs) merge_pair(pair);
}

}  // namespace covey::hierarchy
