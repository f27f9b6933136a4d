#include "agnes/span_by_insertion.hpp"

#include <algorithm>
#include <functional>

#include "simd/pair_kernels.hpp"

namespace covey::hierarchy {
namespace {

constexpr std::size_t kStripValues = 1 << 18;
constexpr std::size_t kSeldom = 24;  // one in this many

// Each point has an edge of the tree and a parent that joined later. Were the edge to lead to that parent
// instead, the heaviest edge between any two points would cost the same.
class GrowingTree {
 public:
  explicit GrowingTree(std::size_t size) : parents_(size), edges_(size), costs_(size), offered_(size) {}

  // `row[j]` is the cost to each later point j. It is overwritten, from `row[point]` on.
  void insert(Id point, double* row) {
    const auto size = static_cast<Id>(parents_.size());
    for (Id j = point; j < size; ++j) offered_[j] = Ends{point} << 32 | j;
    row[point] = costs_[point + 1] = kInfinity;
    parents_[point + 1] = point;
    // Sorted rows seldom take an offer, and then a branch is quickest. Otherwise it would mispredict.
    taken_ = taken_ * kSeldom < size - point ? pass_offers<true>(point, row) : pass_offers<false>(point, row);
  }

  std::vector<Merge> edges() const {
    std::vector<Merge> all(edges_.size() - 1);
    for (std::size_t j = 1; j < edges_.size(); ++j)
      all[j - 1] = {static_cast<Id>(edges_[j] >> 32), static_cast<Id>(edges_[j]), costs_[j]};
    return all;
  }

 private:
  using Ends = std::uint64_t;  // two points

  // Tied edges need one order throughout, or those that are kept could close a cycle.
  static bool is_before(double cost, Ends ends, double other_cost, Ends other_ends) {
    return (static_cast<int>(cost < other_cost) |
            (static_cast<int>(cost <= other_cost) & static_cast<int>(ends > other_ends))) != 0;
  }

  // Each point keeps the cheaper of its edge and the one that it is offered, and offers its parent the other.
  // Returns how many offers were taken.
  template <bool Branches>
  std::size_t pass_offers(Id point, double* row) {
    Ends* const offered = offered_.data();
    std::size_t taken = 0;
    for (std::size_t j = parents_.size() - 1; j > point; --j) {
      const Id parent = parents_[j];
      double cost = row[j];
      Ends ends = offered[j];
      if (cost <= costs_[j] && is_before(cost, ends, costs_[j], edges_[j])) {
        std::swap(cost, costs_[j]);
        std::swap(ends, edges_[j]);
        parents_[j] = point;
      }
      const auto takes = static_cast<Ends>(is_before(cost, ends, row[parent], offered[parent]));
      if (Branches && takes == 0) continue;
      offered[parent] ^= (offered[parent] ^ ends) & (0 - takes);
      row[parent] = std::min(row[parent], cost);
      taken += takes;
    }
    return taken;
  }

  std::size_t taken_ = 0;  // by the last insertion
  std::vector<Id> parents_;
  std::vector<Ends> edges_;
  std::vector<double> costs_;
  std::vector<Ends> offered_;
};

// Writes the costs from some rows to the points after them. Each row of `out` is indexed by point.
using Strip = std::function<void(RowRange from, double* out, std::size_t stride, std::size_t worker)>;

std::vector<Merge> span_by_strips(std::size_t size, std::size_t best_height, const Strip& strip, Team& team) {
  const std::size_t stride = round_up(size, simd::kPanelRows) + simd::kSlotBlock;
  const Blocks blocks{size - 1, std::min(best_height, std::max<std::size_t>(8, kStripValues / size))};
  std::vector<Buffer<double>> values(team.slots());
  std::vector<RowRange> rows(team.slots());
  GrowingTree tree(size);
  team.begin_stage("distances", size - 1);
  const auto compute = [&](std::size_t task, std::size_t slot, std::size_t worker) {
    rows[slot] = {size - 1 - blocks.end(task), size - 1 - blocks.begin(task)};
    values[slot].resize(blocks.size * stride);
    strip(rows[slot], values[slot].data(), stride, worker);
  };
  team.reduce(blocks.number(), compute, [&](std::size_t slot) {
    for (std::size_t i = rows[slot].size(); i-- > 0;)
      tree.insert(static_cast<Id>(rows[slot].begin + i), &values[slot][i * stride]);
    team.advance(rows[slot].size());
  });
  return tree.edges();
}

}  // namespace

std::vector<Merge> span_by_insertion(Distances& distances, Team& team) {
  const std::size_t size = distances.size();
  const auto strip = [&](RowRange from, double* out, std::size_t stride, std::size_t worker) {
    const std::size_t width = distances.tile_cols() * (distances.tile_rows() / from.size());
    for (std::size_t first = from.begin + 1; first < size; first += width) {
      distances.write(from, {first, std::min(size, first + width)}, out + first, stride, worker);
      team.poll();
    }
  };
  if (distances.geometry().kind() != MetricKind::precomputed)
    return span_by_strips(size, distances.tile_rows(), strip, team);
  Team alone(team.nested(1));  // Passing given rows between threads costs more than reading them.
  return span_by_strips(size, distances.tile_rows(), strip, alone);
}

std::vector<Merge> span_by_insertion(const Coordinates& points, Team& team) {
  using simd::kPanelRows;
  const Buffer<double> panels = pack_panels(points.view(), team);
  const auto strip = [&](RowRange from, double* out, std::size_t stride, std::size_t) {
    for (std::size_t first = from.begin / kPanelRows * kPanelRows; first < points.size();
         first += kPanelRows) {
      reduced_to_panel(points.geometry, points[from.begin], from.size(), points.dims,
                       &panels[first * points.dims], out + first, stride, Rounding::fused);
      if (points.dims > 64 || first % 1024 == 0) team.poll();
    }
  };
  return span_by_strips(points.size(), points.dims > 32 ? 32 : 16, strip, team);
}

}  // namespace covey::hierarchy
