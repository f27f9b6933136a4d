#include "agnes/dendrogram.hpp"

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
  Buffer<Merge> dealt(merges.size());
  if (merges.size() <= kBlock / 4) return sort_run(merges.data(), merges.size(), dealt.data());
  const std::vector<Id> ends = deal(merges.data(), merges.size(), 2048, dealt.data());
  team.for_each(ends.size(), [&](std::size_t bucket, std::size_t) {
    const std::size_t begin = bucket == 0 ? 0 : ends[bucket - 1];
    sort_run(dealt.data() + begin, ends[bucket] - begin, merges.data() + begin);
    std::copy(dealt.data() + begin, dealt.data() + ends[bucket], merges.data() + begin);
  });
}

// Peels leaves off the tree. A leaf's one edge is the exclusive or of the edges that it has left.
void orient_from_first_point(std::vector<Merge>& edges, Team& team) {
  struct End {
    Id degree = 0;
    Id edges = 0;
  };
  Buffer<End> ends(edges.size() + 1, End{});
  for (Id i = 0; i < edges.size(); ++i) {
    if (i % kBlock == 0) team.poll();
    for (const Id point : {edges[i].a, edges[i].b})
      ends[point] = {ends[point].degree + 1, ends[point].edges ^ i};
  }
  std::vector<Id> leaves;
  for (Id point = 1; point < ends.size(); ++point) {
    if (ends[point].degree == 1) leaves.push_back(point);
  }
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    if (i % kBlock == 0) team.poll();
    const Id edge = ends[leaves[i]].edges;
    const Id inner = edges[edge].a ^ edges[edge].b ^ leaves[i];
    edges[edge].a = inner;
    edges[edge].b = leaves[i];
    ends[inner].edges ^= edge;
    if (--ends[inner].degree == 1 && inner != 0) leaves.push_back(inner);
  }
}

Dendrogram assemble(const std::vector<Merge>& merges, bool with_children, bool keeps_sides, Team& team) {
  const std::size_t rows = merges.size() + 1;
  Dendrogram tree;
  tree.linkage_matrix.rows = merges.size();
  tree.linkage_matrix.cols = 4;
  // Disjoint sets by size, which unlike UnionFind's carry their nodes on the same cache line.
  struct Set {
    Id parent;
    Id size;
    Id node;
  };
  Buffer<Set> sets(rows);
  require_room_for_result(static_cast<double>(merges.size()) * (with_children ? 6 : 4) * sizeof(double));
  const auto prepare = [&](std::size_t task, std::size_t) {
    if (task == 0) grow_polling(tree.linkage_matrix.values, 4 * merges.size(), 0, team);
    if (task != 1) return;
    if (with_children) grow_polling(tree.children, 2 * merges.size(), 0, team);
    for_each_polling(rows, team,
                     [&](std::size_t row) { sets[row] = {static_cast<Id>(row), 1, static_cast<Id>(row)}; });
  };
  team.for_blocks({2, rows < kBlock ? 2U : 1U}, [&](std::size_t begin, std::size_t end, std::size_t worker) {
    for (; begin < end; ++begin) prepare(begin, worker);
  });
  const auto find = [&](Id member) {
    // Two steps without a branch reach most roots, and let the cache misses of many merges overlap.
    Id root = sets[sets[member].parent].parent;
    while (sets[root].parent != root) root = sets[root].parent = sets[sets[root].parent].parent;
    return sets[member].parent = root;
  };
  for (std::size_t i = 0; i < merges.size(); ++i) {
    if (i % kBlock == 0) team.poll();
    const Id a = find(merges[i].a);
    const Id b = find(merges[i].b);
    const Set first = sets[a];
    const Set second = sets[b];
    const Id lower = std::min(first.node, second.node);
    const Id higher = first.node ^ second.node ^ lower;
    double* out = tree.linkage_matrix.row(i);
    out[0] = lower;
    out[1] = higher;
    out[2] = merges[i].cost;
    out[3] = first.size + second.size;
    if (with_children) {
      tree.children[2 * i] = keeps_sides ? first.node : lower;
      tree.children[2 * i + 1] = keeps_sides ? second.node : higher;
    }
    const Id root = first.size < second.size ? b : a;
    sets[a ^ b ^ root].parent = root;
    sets[root] = {root, first.size + second.size, static_cast<Id>(rows + i)};
  }
  return tree;
}

}  // namespace covey::hierarchy
