#include "agnes/cuts.hpp"

#include <algorithm>
#include <utility>

#include "core/buffer.hpp"
#include "core/checks.hpp"
#include "core/polling.hpp"
#include "covey/agnes.hpp"

namespace covey {
namespace {

void check_tree(Span<std::int64_t> children, Team& team) {
  const std::size_t rows = children.size() / 2 + 1;
  require(children.size() % 2 == 0, "The tree is malformed: each merge needs two children.");
  std::vector<bool> is_used(children.size());
  for_each_polling(children.size(), team, [&](std::size_t i) {
    const auto child = static_cast<std::size_t>(children[i]);
    if (child >= rows + i / 2 || is_used[child]) refuse("The tree is malformed at merge ", i / 2, ".");
    is_used[child] = true;
  });
}

void sift_up(std::vector<std::int64_t>& heap, std::size_t at) {
  for (; at > 0 && heap[at] > heap[(at - 1) / 2]; at = (at - 1) / 2) std::swap(heap[at], heap[(at - 1) / 2]);
}

// scikit-learn numbers clusters by their places in a Python heap, so this one moves nodes as that one does,
// which the standard library's does not promise.
std::vector<std::int64_t> top_nodes(Span<std::int64_t> children, std::size_t n_clusters, Team& team) {
  const std::size_t rows = children.size() / 2 + 1;
  std::vector<std::int64_t> heap{static_cast<std::int64_t>(children.size())};
  for_each_polling(n_clusters - 1, team, [&](std::size_t) {
    const std::int64_t* parts = &children[2 * (static_cast<std::size_t>(heap[0]) - rows)];
    heap.push_back(parts[0]);
    sift_up(heap, heap.size() - 1);
    std::size_t hole = 0;
    for (std::size_t below = 1; below < heap.size(); hole = below, below = 2 * below + 1) {
      if (below + 1 < heap.size() && heap[below + 1] > heap[below]) ++below;
      heap[hole] = heap[below];
    }
    heap[hole] = parts[1];
    sift_up(heap, hole);
  });
  return heap;
}

}  // namespace

void check_n_clusters(std::size_t n_clusters, std::size_t rows) {
  require(n_clusters >= 1, "The 'n_clusters' parameter must be at least 1.");
  require(n_clusters <= rows, "Cannot extract more clusters than samples: n_clusters=", n_clusters,
          " for a tree with ", rows, " leaves.");
}

void check_height(const char* name, double height) {
  require(height >= 0, "The '", name, "' parameter must be 0 or more. Got ", height, " instead.");
}

std::vector<std::int64_t> cut_tree(Span<std::int64_t> children, std::size_t n_clusters, LabelOrder order,
                                   const Execution& execution) {
  Team team(execution);
  check_tree(children, team);
  const std::size_t rows = children.size() / 2 + 1;
  check_n_clusters(n_clusters, rows);
  std::vector<std::int64_t> tops = top_nodes(children, n_clusters, team);
  if (order == LabelOrder::node) std::sort(tops.begin(), tops.end());

  std::vector<std::int64_t> labels;
  grow_polling(labels, rows, 0, team);
  Buffer<std::int64_t> inner(rows - n_clusters);
  const auto label_of = [&](std::int64_t node) -> std::int64_t& {
    const auto index = static_cast<std::size_t>(node);
    return *(index < rows ? labels.data() + index : inner.data() + (index - rows));
  };
  for (std::size_t i = 0; i < n_clusters; ++i) label_of(tops[i]) = static_cast<std::int64_t>(i);
  for_each_polling(inner.size(), team, [&](std::size_t done) {
    const std::size_t merge = inner.size() - 1 - done;
    label_of(children[2 * merge]) = label_of(children[2 * merge + 1]) = inner[merge];
  });
  return labels;
}

// When the first merge above the height happens, no pair is closer. So every later merge lies above the
// height too, or on top of one that does.
std::size_t clusters_at_height(const MatrixView<double>& linkage_matrix, double height) {
  require(linkage_matrix.cols == 4, "A linkage matrix has four columns.");
  check_height("height", height);
  std::size_t kept = 0;
  while (kept < linkage_matrix.rows && linkage_matrix(kept, 2) <= height) ++kept;
  return linkage_matrix.rows + 1 - kept;
}

std::size_t clusters_below_threshold(const MatrixView<double>& linkage_matrix, double threshold) {
  require(linkage_matrix.cols == 4, "A linkage matrix has four columns.");
  check_height("distance_threshold", threshold);
  std::size_t clusters = 1;
  for (std::size_t i = 0; i < linkage_matrix.rows; ++i) clusters += linkage_matrix(i, 2) >= threshold ? 1 : 0;
  return clusters;
}

}  // namespace covey
