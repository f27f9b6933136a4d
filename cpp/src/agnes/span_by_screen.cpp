// Borůvka's rounds with lists that come from the screen. Renewing lists is dear, so groups that need it wait
// while the others can go on, and then all are renewed together. The first scan measures every tile, and
// later ones take only the tiles that may join groups.
#include <algorithm>
#include <numeric>

#include "agnes/boruvka.hpp"
#include "agnes/neighbor_order.hpp"
#include "agnes/screen.hpp"

namespace covey::hierarchy {
namespace {

// Groups wait as long as one in this many can go on.
constexpr std::size_t kPatience = 32;
// After so many renewals in a row that let no group go on, all the tiles are taken.
constexpr int kMostTriesOfNearTiles = 3;

}  // namespace

std::vector<Merge> span_by_screen(Coordinates& points, Team& team) {
  const std::size_t size = points.size();
  sort_into_clumps(points, team);
  Screen screen(points.view(), ShortList::kUsual, team);
  TileGaps gaps = screen.make_gaps();
  Forest forest(size, team);
  ShortLists lists(size);
  std::vector<double> rest(size, -kInfinity);
  const Id* group = forest.group();
  std::vector<Id> open(size);
  std::vector<char> waits;
  // Gives at least the open points new lists of true costs, and bounds for the rest. Unless `is_exact`, a
  // bound may be below every cost on its list.
  const auto renew = [&](bool is_exact, bool takes_chosen_tiles) {
    for (Id point = 0; point < size; ++point) screen.set_group(point, group[point]);
    Screen::Cost exact;
    if (is_exact) exact = [&](Id a, Id b) { return points.reduced(a, b); };
    if (takes_chosen_tiles) screen.renew_by_tiles(open, exact, gaps, lists);
    const std::vector<Id> renewed = takes_chosen_tiles ? open : screen.renew(open, exact, lists);
    team.for_blocks({renewed.size(), rows_per_task(16 * points.dims)}, [&](std::size_t begin, std::size_t end,
                                                                           std::size_t) {
      for (std::size_t i = begin; i < end; ++i) {
        const Id point = renewed[i];
        rest[point] =
            std::min(lists[point].limit(), takes_chosen_tiles ? gaps.least_left_out(point) : kInfinity);
        lists[point].drain(
            [&](Neighbor entry) { lists[point].offer(entry.id, points.reduced(point, entry.id)); });
      }
    });
  };
  const auto near_tiles_pay = [&] {
    std::vector<double> limits(open.size());
    std::transform(open.begin(), open.end(), limits.begin(),
                   [&](Id point) { return forest.listed_cost(group[point]); });
    const double share_of_all_tiles =
        std::min(1.0, 2 * static_cast<double>(open.size()) / static_cast<double>(size));
    return gaps.choose(open, limits, group, team) < share_of_all_tiles / 2;
  };
  std::iota(open.begin(), open.end(), Id{0});
  renew(false, true);
  for (int tries = 1; forest.groups() > 1;) {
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
      renew(tries > 0, tries < kMostTriesOfNearTiles && near_tiles_pay());
      ++tries;
    }
  }
  return std::move(forest.edges);
}

}  // namespace covey::hierarchy
