#include "agnes/links.hpp"

#include <algorithm>
#include <numeric>
#include <string>
#include <tuple>

#include "core/machine.hpp"
#include "search/row_pairs.hpp"
#include "search/union_find.hpp"

namespace covey::hierarchy {
namespace {

// Tiles of all the pairs cost as much as one row in this many, pair by pair.
constexpr std::size_t kTileGain = 16;
constexpr Merge kNoLink{kNone, kNone, kInfinity};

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

}  // namespace

std::vector<Merge> read_links(const DataView& graph, const Distances& distances, Team& team) {
  std::vector<Id> picked_as(graph.rows(), kNone);
  for (Id row = 0; row < distances.size(); ++row) picked_as[distances.source_of(row)] = row;
  const auto for_each_entry = [&](const auto& body) {
    for (Id row = 0; row < distances.size(); ++row) {
      if (row % 16 == 0) team.poll();
      for_each_value(graph, distances.source_of(row), [&](std::size_t column, double value) {
        const Id other = picked_as[column];
        if (value != 0 && other != kNone && other != row) body(std::min(row, other), std::max(row, other));
      });
    }
  };
  std::vector<std::size_t> starts(distances.size() + 2);
  for_each_entry([&](Id a, Id) { ++starts[a + 2]; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Buffer<Id> later(starts.back());
  for_each_entry([&](Id a, Id b) { later[starts[a + 1]++] = b; });
  std::vector<Merge> links;
  links.reserve(later.size());
  for (Id row = 0; row < distances.size(); ++row) {
    if (row % 16 == 0) team.poll();
    Id* begin = later.data() + starts[row];
    Id* end = later.data() + starts[row + 1];
    std::sort(begin, end);
    std::for_each(begin, std::unique(begin, end), [&](Id other) { links.push_back({row, other, 0}); });
  }
  return links;
}

std::size_t link_components(std::vector<Merge>& links, Distances& distances, const Coordinates* points,
                            Team& team) {
  UnionFind sets(distances.size(), team);
  for_each_polling(links.size(), team, [&](std::size_t i) { sets.unite(links[i].a, links[i].b); });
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

}  // namespace covey::hierarchy
