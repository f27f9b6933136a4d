// A radix sort on the bits of the costs, which adapts to their range at each level.
#include "agnes/cost_order.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/buffer.hpp"

namespace covey::hierarchy {
namespace {

constexpr std::size_t kFewMerges = 48;
constexpr std::size_t kBlock = 1 << 15;

// An integer that orders as the cost does.
std::uint64_t key_of(const Merge& merge) {
  const double cost = merge.cost + 0.0;  // −0 becomes 0
  std::uint64_t bits = 0;
  std::memcpy(&bits, &cost, sizeof bits);
  return cost < 0 ? ~bits : bits | std::uint64_t{1} << 63;
}

// Moves the merges to `to`, dealt into buckets of equal widths in key. Returns the end of each bucket, or
// nothing, and moves nothing, if all the costs are equal.
std::vector<Id> deal(const Merge* from, std::size_t count, std::size_t buckets, Merge* to) {
  std::uint64_t least = key_of(from[0]);
  std::uint64_t most = least;
  for (std::size_t i = 1; i < count; ++i) {
    least = std::min(least, key_of(from[i]));
    most = std::max(most, key_of(from[i]));
  }
  if (least == most) return {};
  int shift = 0;
  while ((most - least) >> shift >= buckets) ++shift;
  std::vector<Id> places(((most - least) >> shift) + 1);
  for (std::size_t i = 0; i < count; ++i) ++places[(key_of(from[i]) - least) >> shift];
  std::exclusive_scan(places.begin(), places.end(), places.begin(), Id{0});
  for (std::size_t i = 0; i < count; ++i) to[places[(key_of(from[i]) - least) >> shift]++] = from[i];
  return places;
}

// `from` may be `to`. It is quick when every merge is near its place.
void insertion_sort(const Merge* from, std::size_t count, Merge* to) {
  for (std::size_t i = 0; i < count; ++i) {
    const Merge merge = from[i];
    std::size_t place = i;
    for (; place > 0 && merge.cost < to[place - 1].cost; --place) to[place] = to[place - 1];
    to[place] = merge;
  }
}

// Each level narrows the range of keys by at least five bits.
void sort_run(Merge* run, std::size_t count, Merge* scratch) {
  if (count <= kFewMerges) return insertion_sort(run, count, run);
  std::size_t begin = 0;
  for (const std::size_t end : deal(run, count, std::min(4 * count, kBlock), scratch)) {
    if (end - begin > kFewMerges) sort_run(scratch + begin, end - begin, run + begin);
    begin = end;
  }
  insertion_sort(scratch, begin, run);
}

}  // namespace

void sort_by_cost(std::vector<Merge>& merges, Team& team) {
  const auto is_cheaper = [](const Merge& x, const Merge& y) { return x.cost < y.cost; };
  if (std::is_sorted(merges.begin(), merges.end(), is_cheaper)) return;
  Buffer<Merge> dealt(merges.size());
  if (merges.size() <= kBlock / 4) return sort_run(merges.data(), merges.size(), dealt.data());
  const std::vector<Id> ends = deal(merges.data(), merges.size(), 2048, dealt.data());
  team.for_each(ends.size(), [&](std::size_t bucket, std::size_t) {
    const std::size_t begin = bucket == 0 ? 0 : ends[bucket - 1];
    sort_run(dealt.data() + begin, ends[bucket] - begin, merges.data() + begin);
    std::copy(dealt.data() + begin, dealt.data() + ends[bucket], merges.data() + begin);
  });
}

}  // namespace covey::hierarchy
