// Borůvka's rounds with lists that come from the screen. Renewing lists is dear, so groups that need it wait
// while the others can go on, and then all are renewed together.
#include <algorithm>

#include "agnes/boruvka.hpp"
#include "agnes/screen.hpp"

namespace covey::hierarchy {
namespace {

// Groups wait as long as one in this many can go on.
constexpr std::size_t kPatience = 32;

}  // namespace

std::vector<Merge> span_by_screen(const Coordinates& points, Team& team) {
  const std::size_t size = points.size();
  Screen screen(points.view(), ShortList::kUsual, team);
  Forest forest(size, team);
  ShortLists lists(size);
  std::vector<double> rest(size, -kInfinity);
  const Id* group = forest.group();
  std::vector<Id> open;
  std::vector<char> waits;
  // Gives at least the open points new lists of true costs, and bounds for the rest. Unless `is_exact`, a
  // bound may be below every cost on its list.
  const auto renew = [&](bool is_exact) {
    for (Id point = 0; point < size; ++point) screen.set_group(point, group[point]);
    const Screen::Cost exact = [&](Id a, Id b) { return points.reduced(a, b); };
    const std::vector<Id> renewed = screen.renew(open, is_exact ? exact : nullptr, lists);
    team.for_blocks({renewed.size(), rows_per_task(16 * points.dims)},
                    [&](std::size_t begin, std::size_t end, std::size_t) {
                      for (std::size_t i = begin; i < end; ++i) {
                        const Id point = renewed[i];
                        rest[point] = lists[point].limit();
                        lists[point].drain([&](Neighbor entry) {
                          lists[point].offer(entry.id, points.reduced(point, entry.id));
                        });
                      }
                    });
  };
  for (int tries = 0; forest.groups() > 1;) {
    forest.survey(true, [&](Id point) {
      for (std::size_t place = 0; place < lists.length(); ++place) {
        const Neighbor entry = lists[point][place];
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
      renew(tries++ > 0);
    }
  }
  return std::move(forest.edges);
}

}  // namespace covey::hierarchy
