#include "covey/kd_tree.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <utility>

#include "core/bits.hpp"
#include "core/checks.hpp"
#include "core/machine.hpp"
#include "core/rows.hpp"
#include "search/flat_tree.hpp"
#include "search/pair_tiles.hpp"

namespace covey {
namespace {

// Ordered by reduced distance, then by row.
using Candidate = std::pair<double, std::uint32_t>;

struct Query {
  std::size_t number;
  const double* coordinates;
  std::size_t worker;
  Team& team;
};

FlatTree<double> build(const DataView& points, const Metric& metric, Team& team) {
  const Space space(points, metric, team);
  require(space.has_coordinates(),
          "A KD-tree needs dense rows, and a metric that is neither precomputed nor custom.");
  require_memory(static_cast<double>(space.rows()) * (9.0 * static_cast<double>(space.dims()) + 10),
                 "The KD-tree", "Index fewer rows.");
  Buffer<double> storage;
  return {space.coordinates(storage, team), team};
}

}  // namespace

class KdTree::Index {
 public:
  Index(const DataView& points, const Metric& metric, Team& team)
      : geometry_(metric),
        cols_(points.cols()),
        tree_(build(points, metric, team)),
        first_rows_(tree_.nodes()) {
    const std::uint32_t* order = tree_.order().data();
    for_each_node_upward(tree_.root(), [&](TreeNode node) {
      first_rows_[node.id] = node.is_leaf()
                                 ? *std::min_element(order + tree_.begin(node), order + tree_.end(node))
                                 : std::min(first_rows_[node.left().id], first_rows_[node.right().id]);
    });
  }

  std::size_t rows() const { return tree_.rows(); }
  std::size_t cols() const { return cols_; }
  const Geometry& geometry() const { return geometry_; }

  template <class Body>
  void for_each_query(const DataView& queries, Team& team, const Body& body) const {
    const Space space(queries, geometry_.metric(), team);
    require(space.has_coordinates(), "A KD-tree needs dense queries.");
    require(queries.cols() == cols_, "The queries have ", queries.cols(), " columns, but the tree has ",
            cols_, ".");
    Buffer<double> storage;
    const DataView coordinates = space.coordinates(storage, team);
    const Buffer<std::uint32_t> order = query_order(coordinates, team);
    PerWorker<Buffer<double>> points(team.size());
    team.begin_stage("searching", order.size());
    team.for_blocks({order.size(), 128}, [&](std::size_t begin, std::size_t end, std::size_t worker) {
      points[worker].resize(tree_.cols());
      for (std::size_t i = begin; i < end; ++i) {
        copy_rows(coordinates, order[i], order[i] + 1, points[worker].data());
        body(Query{order[i], points[worker].data(), worker, team});
      }
      team.advance(end - begin);
    });
  }

  // `best` is a heap of the k least candidates so far, the worst on top.
  void search_nearest(const Query& query, TreeNode node, std::vector<Candidate>& best) const {
    if (node.is_leaf()) return offer_leaf(query, node, best);
    if (node.leaves == kPolledLeaves) query.team.poll();
    const std::array<TreeNode, 2> children{node.left(), node.right()};
    const std::array<Candidate, 2> bounds{{{gap(query, children[0]), first_rows_[children[0].id]},
                                           {gap(query, children[1]), first_rows_[children[1].id]}}};
    const std::size_t nearer = bounds[1] < bounds[0] ? 1 : 0;
    for (const std::size_t side : {nearer, 1 - nearer}) {
      if (bounds[side] < best.front()) search_nearest(query, children[side], best);
    }
  }

  // Calls `found(rows, count)` for runs of the rows within a reduced distance.
  template <class Found>
  void search_within(const Query& query, TreeNode node, double limit, const Found& found) const {
    if (gap(query, node) > limit) return;
    const std::uint32_t* order = tree_.order().data() + tree_.begin(node);
    const std::size_t count = tree_.end(node) - tree_.begin(node);
    if (span(query, node) <= limit) return found(order, count);
    if (!node.is_leaf()) {
      if (node.leaves == kPolledLeaves) query.team.poll();
      search_within(query, node.left(), limit, found);
      return search_within(query, node.right(), limit, found);
    }
    const std::array<double, kLeafRows> reduced = reduced_to(query, node);
    std::array<std::uint32_t, kLeafRows> near;
    std::size_t kept = 0;
    for (std::size_t lane = 0; lane < count; ++lane) {
      near[kept] = order[lane];
      kept += reduced[lane] <= limit ? 1 : 0;
    }
    found(near.data(), kept);
  }

  TreeNode root() const { return tree_.root(); }

 private:
  static constexpr std::uint32_t kPolledLeaves = 64;

  // A Minkowski length, unlike the others, may round against the order of its terms.
  double slack() const { return geometry_.norm() == Norm::lp ? 1e-11 : 0; }

  double gap(const Query& query, TreeNode node) const {
    return (1 - slack()) * reduced_length(geometry_.norm(), geometry_.p(), tree_.cols(), [&](std::size_t j) {
             const double value = query.coordinates[j];
             return value - std::min(std::max(value, tree_.lower(node)[j]), tree_.upper(node)[j]);
           });
  }

  double span(const Query& query, TreeNode node) const {
    return (1 + slack()) * reduced_length(geometry_.norm(), geometry_.p(), tree_.cols(), [&](std::size_t j) {
             return std::max(query.coordinates[j] - tree_.lower(node)[j],
                             tree_.upper(node)[j] - query.coordinates[j]);
           });
  }

  std::array<double, kLeafRows> reduced_to(const Query& query, TreeNode leaf) const {
    std::array<double, kLeafRows> reduced;
    reduced_to_panel(geometry_, query.coordinates, 1, tree_.cols(), tree_.panel(leaf.first_leaf),
                     reduced.data(), 0);
    return reduced;
  }

  void offer_leaf(const Query& query, TreeNode leaf, std::vector<Candidate>& best) const {
    const std::array<double, kLeafRows> reduced = reduced_to(query, leaf);
    std::uint32_t close = 0;
    for (std::size_t lane = kLeafRows; lane-- > 0;)
      close = 2 * close + std::uint32_t{reduced[lane] <= best.front().first};
    for_each_bit(close & low_bits(tree_.end(leaf) - tree_.begin(leaf)), [&](std::uint32_t lane) {
      const Candidate candidate{reduced[lane], tree_.order()[tree_.begin(leaf) + lane]};
      if (!(candidate < best.front())) return;
      std::pop_heap(best.begin(), best.end());
      best.back() = candidate;
      std::push_heap(best.begin(), best.end());
    });
  }

  Geometry geometry_;
  std::size_t cols_;
  FlatTree<double> tree_;
  Buffer<std::uint32_t> first_rows_;  // the lowest row in each node, which settles ties without a visit
};

KdTree::KdTree(const DataView& points, const Metric& metric, const Execution& execution) {
  Team team(execution);
  index_ = std::make_shared<const Index>(points, metric, team);
}

std::size_t KdTree::rows() const { return index_->rows(); }
std::size_t KdTree::cols() const { return index_->cols(); }

NearestRows KdTree::nearest(const DataView& queries, std::size_t k, const Execution& execution) const {
  require(k >= 1 && k <= rows(), "k must be from 1 to the tree's ", rows(), " rows. Got ", k, " instead.");
  require_room_for_result(12.0 * static_cast<double>(queries.rows()) * static_cast<double>(k));
  NearestRows result{{queries.rows(), k}, {queries.rows(), k}};
  Team team(execution);
  PerWorker<std::vector<Candidate>> heaps(team.size());
  index_->for_each_query(queries, team, [&](const Query& query) {
    std::vector<Candidate>& best = heaps[query.worker];
    best.assign(k, {std::numeric_limits<double>::infinity(), std::numeric_limits<std::uint32_t>::max()});
    index_->search_nearest(query, index_->root(), best);
    std::sort(best.begin(), best.end());
    for (std::size_t rank = 0; rank < k; ++rank) {
      result.rows(query.number, rank) = static_cast<std::int32_t>(best[rank].second);
      result.distances(query.number, rank) = index_->geometry().distance_from(best[rank].first);
    }
  });
  return result;
}

std::vector<std::size_t> KdTree::count_within(const DataView& queries, double radius,
                                              const Execution& execution) const {
  require(radius >= 0, "The radius must be 0 or more. Got ", radius, " instead.");
  const double limit = index_->geometry().reduced_from(radius);
  std::vector<std::size_t> counts = result_vector<std::size_t>(queries.rows());
  Team team(execution);
  index_->for_each_query(queries, team, [&](const Query& query) {
    std::size_t total = 0;
    index_->search_within(query, index_->root(), limit,
                          [&](const std::uint32_t*, std::size_t count) { total += count; });
    counts[query.number] = total;
  });
  return counts;
}

// Counting first gives the lists their exact room, and refuses a result that cannot fit before it grows.
RowLists KdTree::within(const DataView& queries, double radius, const Execution& execution) const {
  RowLists lists{count_within(queries, radius, execution), {}};
  lists.starts.push_back(0);
  std::exclusive_scan(lists.starts.begin(), lists.starts.end(), lists.starts.begin(), std::size_t{0});
  lists.rows = result_vector<std::int32_t>(lists.starts.back());
  const double limit = index_->geometry().reduced_from(radius);
  Team team(execution);
  index_->for_each_query(queries, team, [&](const Query& query) {
    std::int32_t* const first = lists.rows.data() + lists.starts[query.number];
    std::int32_t* next = first;
    index_->search_within(query, index_->root(), limit, [&](const std::uint32_t* rows, std::size_t count) {
      next = std::copy_n(rows, count, next);
    });
    std::sort(first, next);
    team.poll();
  });
  return lists;
}

}  // namespace covey
