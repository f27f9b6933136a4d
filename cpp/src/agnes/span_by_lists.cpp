// Borůvka's rounds with lists that come from tiles of all the pairs. Renewing lists is dear, so groups that
// need it wait while the others can go on, and then all are renewed in one symmetric pass.
#include <algorithm>
#include <functional>

#include "agnes/boruvka.hpp"
#include "agnes/screen.hpp"

namespace covey::hierarchy {
namespace {

// Groups wait as long as one in this many can go on.
constexpr std::size_t kPatience = 32;

// Gives at least the `open` points new lists of true costs, and bounds for the rest. With `is_second_try`, or
// always, a bound must not be below the cheapest cost on its list.
using Renew = std::function<void(const Forest& forest, const std::vector<Id>& open, bool is_second_try,
                                 ShortList* lists, double* rest)>;

std::vector<Merge> span_by_lists(std::size_t size, const Renew& renew, Team& team) {
  Forest forest(size, team);
  std::vector<ShortList> lists(size);
  std::vector<double> rest(size, -kInfinity);
  const Id* group = forest.group();
  std::vector<Id> open;
  std::vector<char> waits;
  for (int tries = 0; forest.groups() > 1;) {
    forest.survey(true, [&](Id point) {
      for (const Neighbor& entry : lists[point]) {
        if (entry.id == kNone || group[entry.id] != group[point]) return entry;
      }
      return Neighbor{};
    });
    open.clear();
    waits.assign(forest.groups(), 0);
    waits[forest.largest_group()] = 1;
    for (Id point = 0; point < size; ++point) {
      if (group[point] == forest.largest_group() || !(rest[point] < forest.listed_cost(group[point])))
        continue;
      open.push_back(point);
      waits[group[point]] = 1;
    }
    const auto ready = static_cast<std::size_t>(std::count(waits.begin(), waits.end(), 0));
    if (ready > forest.groups() / kPatience) {
      forest.join(waits);
      tries = 0;
    } else {
      renew(forest, open, tries++ > 0, lists.data(), rest.data());
    }
  }
  return std::move(forest.edges);
}

}  // namespace

std::vector<Merge> span_by_screen(const Coordinates& points, Team& team) {
  Screen screen(points.view(), team);
  const Screen::Cost exact = [&](Id a, Id b) { return points.reduced(a, b); };
  const auto renew = [&](const Forest& forest, const std::vector<Id>& open, bool is_second_try,
                         ShortList* lists, double* rest) {
    for (Id point = 0; point < points.size(); ++point) screen.set_group(point, forest.group()[point]);
    const std::vector<Id> renewed = screen.renew(open, is_second_try ? exact : nullptr, lists);
    team.for_blocks({renewed.size(), rows_per_task(16 * points.dims)},
                    [&](std::size_t begin, std::size_t end, std::size_t) {
                      for (std::size_t i = begin; i < end; ++i) {
                        const Id point = renewed[i];
                        rest[point] = lists[point].limit();
                        for (const Neighbor& entry : std::exchange(lists[point], ShortList())) {
                          if (entry.id != kNone)
                            lists[point].offer(entry.id, points.reduced(point, entry.id));
                        }
                      }
                    });
  };
  return span_by_lists(points.size(), renew, team);
}

std::vector<Merge> span_by_tiles(Distances& distances, Team& team) {
  ListScan<double> scan(team);
  scan.reset(distances.size());
  const auto tile = [&](RowRange from, RowRange to, double* out, std::size_t worker) {
    distances.write(from, to, out, ListScan<double>::kWidth, worker);
  };
  const auto renew = [&](const Forest& forest, const std::vector<Id>&, bool, ShortList* lists, double* rest) {
    std::copy_n(forest.group(), scan.size(), scan.group.begin());
    std::for_each(lists, lists + scan.size(), std::mem_fn(&ShortList::clear));
    scan.scan_all(tile, {}, lists);
    std::transform(lists, lists + scan.size(), rest, std::mem_fn(&ShortList::limit));
  };
  return span_by_lists(distances.size(), renew, team);
}

}  // namespace covey::hierarchy
