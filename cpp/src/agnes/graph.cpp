// Merging along a connectivity graph, by scikit-learn's rules: linkages with centres compare whole clusters,
// and the others compare only the linked pairs of rows.
#include <algorithm>
#include <numeric>
#include <string>
#include <tuple>

#include "agnes/dendrogram.hpp"
#include "agnes/strategies.hpp"
#include "agnes/summaries.hpp"
#include "core/checks.hpp"
#include "core/machine.hpp"
#include "search/row_pairs.hpp"
#include "search/union_find.hpp"

namespace covey::hierarchy {
namespace {

constexpr std::size_t kPollEvery = 1 << 12;
constexpr std::size_t kTileGain =
    16;  // Tiles of all the pairs cost as much as one row in this many, pair by pair.
constexpr Merge kNoLink{kNone, kNone, kInfinity};

// The links between picked rows, each once, with a < b, in order.
std::vector<Merge> read_links(const DataView& graph, const Distances& distances, Team& team) {
  std::vector<Id> picked_as(graph.rows(), kNone);
  for (Id row = 0; row < distances.size(); ++row) picked_as[distances.source_of(row)] = row;
  std::vector<std::vector<Id>> later(distances.size());
  for (Id row = 0; row < distances.size(); ++row) {
    team.poll();
    for_each_value(graph, distances.source_of(row), [&](std::size_t column, double value) {
      const Id other = picked_as[column];
      if (value != 0 && other != kNone && other != row)
        later[std::min(row, other)].push_back(std::max(row, other));
    });
  }
  std::vector<Merge> links;
  for (Id row = 0; row < later.size(); ++row) {
    if (row % kPollEvery == 0) team.poll();
    std::vector<Id>& others = later[row];
    std::sort(others.begin(), others.end());
    std::for_each(others.begin(), std::unique(others.begin(), others.end()),
                  [&](Id other) { links.push_back({row, other, 0}); });
  }
  return links;
}

void keep_closer(Merge& best, const Merge& link) {
  if (std::tie(link.cost, link.a, link.b) < std::tie(best.cost, best.a, best.b)) best = link;
}

// Every pair that spans two parts has one of these rows.
std::vector<Id> outside_largest_part(const std::vector<Id>& part, std::size_t parts) {
  std::vector<Id> sizes(parts);
  for (const Id own : part) ++sizes[own];
  const auto largest = static_cast<Id>(std::max_element(sizes.begin(), sizes.end()) - sizes.begin());
  std::vector<Id> rows;
  for (Id row = 0; row < part.size(); ++row) {
    if (part[row] != largest) rows.push_back(row);
  }
  return rows;
}

// Links each two parts of the graph by their closest rows, and returns the number of parts.
std::size_t link_components(std::vector<Merge>& links, Distances& distances, const Coordinates* points,
                            Team& team) {
  UnionFind sets(distances.size(), team);
  for (std::size_t i = 0; i < links.size(); ++i) {
    if (i % kPollEvery == 0) team.poll();
    sets.unite(links[i].a, links[i].b);
  }
  std::vector<Id> part(distances.size());
  std::size_t parts = 0;
  for (Id row = 0; row < part.size(); ++row)
    part[row] = sets.find(row) == row ? static_cast<Id>(parts++) : part[sets.find(row)];
  if (parts == 1) return 1;

  const std::size_t pairs = parts * (parts - 1) / 2;
  require_memory(static_cast<double>(pairs) * static_cast<double>((team.size() + 4) * sizeof(Merge)),
                 "Linking the " + std::to_string(parts) + " parts of the connectivity graph",
                 "Give it more edges.");
  PerWorker<std::vector<Merge>> closest(team.size());
  const auto offer = [&](Id a, Id b, double cost, std::vector<Merge>& own) {
    const auto [low, high] = std::minmax(part[a], part[b]);
    if (low != high) keep_closer(own[std::size_t{high} * (high - 1) / 2 + low], {a, b, cost});
  };
  const auto table_of = [&](std::size_t worker) -> std::vector<Merge>& {
    grow_polling(closest[worker], pairs, kNoLink, team);
    return closest[worker];
  };
  const std::vector<Id> strays = outside_largest_part(part, parts);
  if (points != nullptr && strays.size() * kTileGain < part.size()) {
    team.for_each(strays.size(), [&](std::size_t task, std::size_t worker) {
      std::vector<Merge>& own = table_of(worker);
      for_each_polling(part.size(), team, [&](std::size_t row) {
        const auto [a, b] = std::minmax({strays[task], static_cast<Id>(row)});
        offer(a, b, points->reduced(a, b), own);
      });
    });
  } else {
    distances.for_each_run([&](std::size_t i, RowRange to, const double* reduced, std::size_t worker) {
      std::vector<Merge>& own = table_of(worker);
      for (std::size_t j = to.begin; j < to.end; ++j)
        offer(static_cast<Id>(i), static_cast<Id>(j), reduced[j - to.begin], own);
    });
  }
  links.reserve(links.size() + pairs);
  for_each_polling(pairs, team, [&](std::size_t pair) {
    Merge best = kNoLink;
    for (std::size_t worker = 0; worker < closest.size(); ++worker) {
      if (!closest[worker].empty()) keep_closer(best, closest[worker][pair]);
    }
    links.push_back(best);
  });
  return parts;
}

std::vector<Merge> kruskal(std::vector<Merge> links, std::size_t size, Team& team) {
  sort_by_cost(links, team);
  UnionFind sets(size, team);
  std::vector<Merge> merges;
  for (std::size_t i = 0; merges.size() + 1 < size; ++i) {
    if (i % kPollEvery == 0) team.poll();
    if (sets.unite(links[i].a, links[i].b)) merges.push_back(links[i]);
  }
  return merges;
}

// Each link between two clusters is one record, which both list. So a merge touches only the lists of its
// parts.
class GraphClusters final : public Clusters {
 public:
  GraphClusters(std::vector<Merge> links, std::vector<double> weights, Linkage linkage, Centers* centers,
                Team& team)
      : links_(std::move(links)),
        weights_(std::move(weights)),
        linkage_(linkage),
        centers_(centers),
        team_(team),
        lists_(weights_.size()),
        link_to_(weights_.size(), kNone) {
    std::vector<Id> degrees(size());
    for (const Merge& link : links_) {
      for (const Id end : {link.a, link.b}) ++degrees[end];
    }
    for (Id id = 0; id < size(); ++id) lists_[id].reserve(degrees[id]);
    for (Id i = 0; i < links_.size(); ++i) {
      if (i % kPollEvery == 0) team.poll();
      for (const Id end : {links_[i].a, links_[i].b}) lists_[end].push_back(i);
    }
  }

  std::size_t size() const override { return weights_.size(); }

  void find_nearest(Span<Id> queries, Neighbor* nearest) override {
    for (std::size_t i = 0; i < queries.size(); ++i) {
      if (i % kPollEvery == kPollEvery - 1) team_.poll();
      Neighbor best;
      for_each_link(queries[i], [&](Id link, Id other) { best.offer(other, links_[link].cost); });
      nearest[i] = best;
    }
  }

  void merge(Span<Merge> pairs) override {
    for (const Merge& pair : pairs) merge_pair(pair);
  }

 private:
  // Calls `body(link, other end)`, and drops the links that have been cut from the list.
  template <class Body>
  void for_each_link(Id id, const Body& body) {
    std::size_t kept = 0;
    for (const Id link : lists_[id]) {
      if (links_[link].a == kNone) continue;
      lists_[id][kept++] = link;
      body(link, links_[link].a ^ links_[link].b ^ id);
    }
    lists_[id].resize(kept);
  }

  void merge_pair(const Merge& pair) {
    const Union both(linkage_, weights_[pair.a], weights_[pair.b], pair.cost);
    weights_[pair.b] = both.weight;
    if (centers_ != nullptr) centers_->merge(pair);
    for_each_link(pair.b, [&](Id link, Id other) { link_to_[other] = link; });
    for_each_link(pair.a, [&](Id link, Id other) {
      Merge& own = links_[link];
      if (other != pair.b && link_to_[other] == kNone) {
        own = {pair.b, other, own.cost};
        lists_[pair.b].push_back(link);
        return;
      }
      if (other != pair.b) {
        double& cost = links_[link_to_[other]].cost;
        cost = both.cost_to(linkage_, own.cost, cost, weights_[other]);
      }
      own.a = kNone;
    });
    link_to_[pair.a] = kNone;
    std::vector<Id>().swap(lists_[pair.a]);
    for_each_link(pair.b, [&](Id link, Id other) {
      link_to_[other] = kNone;
      if (centers_ != nullptr) links_[link].cost = centers_->cost(pair.b, other, kInfinity);
    });
  }

  std::vector<Merge> links_;
  std::vector<double> weights_;
  Linkage linkage_;
  Centers* centers_;
  Team& team_;
  std::vector<std::vector<Id>> lists_;
  std::vector<Id> link_to_;  // during a merge, the union's link to each cluster
};

}  // namespace

std::vector<Merge> merge_along_graph(Distances& distances, std::vector<double> weights, Linkage linkage,
                                     const DataView& graph, std::size_t& components, Team& team) {
  const Geometry& geometry = distances.geometry();
  std::optional<Coordinates> points;
  std::optional<Centers> centers;
  if (distances.coordinates() != nullptr) points.emplace(distances, weights, team);
  if (uses_centers(linkage)) {
    if (!points) refuse("With connectivity, Ward, centroid and median linkage need dense points.");
    centers.emplace(*points, linkage, team);
  }
  std::vector<Merge> links = read_links(graph, distances, team);
  components = link_components(links, distances, points ? &*points : nullptr, team);
  require(links.size() < kNone, "The connectivity graph has more than ", kNone - 1, " edges.");

  const std::size_t link_cost =
      geometry.kind() == MetricKind::custom ? std::size_t{1} << 16 : 32 + (points ? points->dims : 1024);
  team.for_blocks({links.size(), rows_per_task(link_cost)},
                  [&](std::size_t begin, std::size_t end, std::size_t worker) {
                    for (std::size_t i = begin; i < end; ++i) {
                      auto& [a, b, cost] = links[i];
                      if (points) {
                        cost = centers ? centers->cost(a, b, kInfinity) : points->reduced(a, b);
                      } else {
                        distances.write({a, a + std::size_t{1}}, {b, b + std::size_t{1}}, &cost, 1, worker);
                      }
                      if (!has_reduced_costs(linkage, geometry)) cost = geometry.distance_from(cost);
                    }
                  });

  std::vector<Merge> merges;
  if (linkage == Linkage::single) {
    merges = kruskal(std::move(links), distances.size(), team);
  } else {
    weights.resize(distances.size(), 1);
    GraphClusters clusters(std::move(links), std::move(weights), linkage, centers ? &*centers : nullptr,
                           team);
    merges = merge_closest_pairs(clusters, team);
  }
  convert_to_heights(merges, linkage, geometry, team);
  return merges;
}

}  // namespace covey::hierarchy
