#include "agnes/dendrogram.hpp"

#include <algorithm>

#include "core/buffer.hpp"

namespace covey::hierarchy {
namespace {

constexpr std::size_t kBlock = 1 << 15;

}  // namespace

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
