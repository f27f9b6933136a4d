#include "covey/kd_tree.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>

#include "core/bits.hpp"
#include "core/checks.hpp"
#include "core/machine.hpp"
#include "search/least_values.hpp"
#include "search/packet_walk.hpp"

namespace covey {
namespace {

using Mask = PacketWalk::Mask;

// Up to 32 queries.
struct Packet {
  const std::uint32_t* numbers;
  std::size_t count;
  const double* panel;
  PacketWalk& walk;
  std::size_t worker;
};

FlatTree<double> build(const DataView& points, const Metric& metric, Team& team) {
  const Space space(points, metric, team);
  require(space.fits_a_tree(),
          "A KD-tree needs dense rows, and a metric that is not precomputed, custom or nan_euclidean.");
  return tree_of(space, team);
}

}  // namespace

class KdTree::Index {
 public:
  Index(const DataView& points, const Metric& metric, Team& team)
      : geometry_(metric),
        cols_(points.cols()),
        tree_(build(points, metric, team)),
        first_rows_(least_by_node(tree_.order())) {}

  std::size_t rows() const { return tree_.rows(); }
  std::size_t cols() const { return cols_; }
  const Geometry& geometry() const { return geometry_; }

  template <class Body>
  void for_each_packet(const DataView& queries, Team& team, const Body& body) const {
    const Space space(queries, geometry_.metric(), team);
    require(space.fits_a_tree(), "A KD-tree needs dense queries.");
    require(queries.cols() == cols_, "The queries have ", queries.cols(), " columns, but the tree has ",
            cols_, ".");
    Buffer<double> storage;
    const DataView coordinates = space.coordinates(storage, team);
    const Buffer<std::uint32_t> order = query_order(coordinates, team);
    team.begin_stage("searching", order.size());
    team.for_blocks({order.size(), 4 * kLeafRows},
                    [&](std::size_t begin, std::size_t end, std::size_t worker) {
                      PacketWalk walk(tree_, geometry_, team);
                      Buffer<double> panel(kLeafRows * tree_.cols());
                      for (std::size_t first = begin; first < end; first += kLeafRows) {
                        const std::size_t count = std::min(kLeafRows, end - first);
                        gather_panel(coordinates, &order[first], count, nullptr, panel.data());
                        body(Packet{&order[first], count, panel.data(), walk, worker});
                      }
                      team.advance(end - begin);
                    });
  }

  void search_nearest(const Packet& packet, std::vector<NearestList>& lists) const {
    for (NearestList& list : lists) list.clear();
    packet.walk.limits.fill(std::numeric_limits<double>::infinity());
    packet.walk.run(
        packet.panel, packet.count,
        [&](TreeNode node, Mask lanes, const PacketWalk::Lanes& bounds) {
          for_each_bit(lanes, [&](std::uint32_t lane) {
            lanes ^= Mask{!lists[lane].may_take(bounds[lane], first_rows_[node.id])} << lane;
          });
          return lanes;
        },
        [&](std::uint32_t lane, const std::uint32_t* rows, Mask found, const double* reduced) {
          lists[lane].append(reduced, rows, found);
          packet.walk.limits[lane] = lists[lane].bound();
        });
  }

  // Calls `run(lane, rows, count)` for whole nodes within a reduced distance, and `some(lane, rows, mask)`
  // for the other leaves.
  template <class Run, class Some>
  void search_within(const Packet& packet, double limit, const Run& run, const Some& some) const {
    packet.walk.limits.fill(limit);
    packet.walk.run(
        packet.panel, packet.count,
        [&](TreeNode node, Mask lanes, const PacketWalk::Lanes&) {
          if (lanes == 0 || node.is_leaf() || !may_lie_within(node, limit)) return lanes;
          for_each_bit(lanes, [&](std::uint32_t lane) {
            if (span(packet.panel + lane, node) > limit) return;
            run(lane, tree_.order().data() + tree_.begin(node), tree_.end(node) - tree_.begin(node));
            lanes ^= 1U << lane;
          });
          return lanes;
        },
        [&](std::uint32_t lane, const std::uint32_t* rows, Mask found, const double*) {
          some(lane, rows, found);
        });
  }

 private:
  // A Minkowski length, unlike the others, may round against the order of its terms.
  template <class Difference>
  double length(const Difference& difference) const {
    return (geometry_.norm() == Norm::lp ? 1 + 1e-11 : 1) *
           reduced_length(geometry_.norm(), geometry_.p(), tree_.cols(), difference);
  }

  bool may_lie_within(TreeNode node, double limit) const {
    return geometry_.has_norm() &&
           length([&](std::size_t j) { return (tree_.upper(node)[j] - tree_.lower(node)[j]) / 2; }) <= limit;
  }

  // To the furthest corner, from one lane of a panel.
  double span(const double* query, TreeNode node) const {
    return length([&](std::size_t j) {
      return std::max(query[j * kLeafRows] - tree_.lower(node)[j],
                      tree_.upper(node)[j] - query[j * kLeafRows]);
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
  PerWorker<std::vector<NearestList>> all_lists(team.size());
  index_->for_each_packet(queries, team, [&](const Packet& packet) {
    std::vector<NearestList>& lists = all_lists[packet.worker];
    while (lists.size() < packet.count) lists.emplace_back(k);
    index_->search_nearest(packet, lists);
    for (std::size_t lane = 0; lane < packet.count; ++lane) {
      const std::size_t query = packet.numbers[lane];
      double* distances = result.distances.row(query);
      require(lists[lane].write(distances, result.rows.row(query)),
              "The metric is not defined between query ", query, " and ", k, " rows.");
      for (std::size_t rank = 0; rank < k; ++rank)
        distances[rank] = index_->geometry().distance_from(distances[rank]);
      if (k > 1024) team.poll();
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
  index_->for_each_packet(queries, team, [&](const Packet& packet) {
    std::array<std::size_t, kLeafRows> totals{};
    index_->search_within(
        packet, limit,
        [&](std::uint32_t lane, const std::uint32_t*, std::size_t count) { totals[lane] += count; },
        [&](std::uint32_t lane, const std::uint32_t*, Mask found) { totals[lane] += count_bits(found); });
    for (std::size_t lane = 0; lane < packet.count; ++lane) counts[packet.numbers[lane]] = totals[lane];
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
  index_->for_each_packet(queries, team, [&](const Packet& packet) {
    const auto start = [&](std::size_t lane) {
      return lists.rows.data() + lists.starts[packet.numbers[lane]];
    };
    std::array<std::int32_t*, kLeafRows> next;
    for (std::size_t lane = 0; lane < packet.count; ++lane) next[lane] = start(lane);
    index_->search_within(
        packet, limit,
        [&](std::uint32_t lane, const std::uint32_t* rows, std::size_t count) {
          next[lane] = std::copy_n(rows, count, next[lane]);
        },
        [&](std::uint32_t lane, const std::uint32_t* rows, Mask found) {
          for_each_bit(found,
                       [&](std::uint32_t other) { *next[lane]++ = static_cast<std::int32_t>(rows[other]); });
        });
    for (std::size_t lane = 0; lane < packet.count; ++lane, team.poll()) std::sort(start(lane), next[lane]);
  });
  return lists;
}

}  // namespace covey
