#include "agnes/cost_matrix.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "search/expanded_distances.hpp"
#include "simd/linkage_kernels.hpp"
#include "simd/pair_kernels.hpp"

namespace covey::hierarchy {
namespace {

using simd::Fold;
using simd::kPanelRows;

constexpr std::size_t kTileWidth = 8 * kPanelRows;

// Whether a few of the points have equal distances, as on a lattice. Expanded squares would split such ties.
bool shows_ties(const MatrixView<double>& points) {
  constexpr std::size_t kSample = 16;
  const auto squared = simd::kernels<simd::LinkageKernels>().squared;
  const auto row = [&](std::size_t i) { return points.row(i * points.rows / kSample); };
  std::vector<double> squares;
  for (std::size_t i = 0; i < kSample; ++i) {
    for (std::size_t j = 0; j < i; ++j) squares.push_back(squared(row(i), row(j), points.cols));
  }
  std::sort(squares.begin(), squares.end());
  return std::adjacent_find(squares.begin(), squares.end()) != squares.end();
}

// Whether expanded squares round nothing, as with counts and pixels. Their origin is made of the same
// numbers.
bool are_small_integers(const MatrixView<double>& points, Team& team) {
  const double largest = std::sqrt(0x1p48 / static_cast<double>(points.cols));
  const auto is_small_integer = [&](double value) {
    return std::abs(value) < largest && static_cast<std::int32_t>(value) == value;
  };
  for (std::size_t i = 0; i < points.rows; ++i) {
    if (!std::all_of(points.row(i), points.row(i) + points.cols, is_small_integer)) return false;
    if (i % 64 == 63) team.poll();
  }
  return true;
}

// Tiles of the distances between points, and the way that a linkage takes them in.
class CostTiles {
 public:
  CostTiles(const MatrixView<double>& points, const Geometry& geometry, Linkage linkage, Team& team)
      : points_(points),
        geometry_(geometry),
        needs_arcs_(geometry.is_on_globe() && is_mean(linkage)),
        tiles_(team.size()),
        expanding_(team.size()),
        team_(team) {
    if (geometry.norm() == Norm::l2 && points.rows >= 64 && points.cols >= 48 &&
        ExpandedDistances<double>::can_take(points.cols) &&
        (!shows_ties(points) || are_small_integers(points, team))) {
      expanded_.emplace(points, simd::Wanted::square, team);
    } else {
      panels_ = pack_panels(points, team);
    }
    const bool needs_roots = is_mean(linkage) && geometry.kind() == MetricKind::euclidean;
    const Fold kind = linkage == Linkage::complete ? Fold::greatest
                      : needs_roots                ? Fold::sum_of_roots
                                                   : Fold::sum;
    fold = simd::kernels<simd::LinkageKernels>().fold[static_cast<int>(kind)];
  }

  /// Few columns want a tile in the first cache, and many want each panel to serve many rows.
  std::size_t height() const {
    if (points_.cols > 32768) return 16;  // A panel must not outlast the wait for a poll.
    return std::clamp<std::size_t>(round_up(points_.cols / 2, 16), 16, 96);
  }

  /// Returns up to `height()` rows, `kTileWidth` apart. `to` starts at a panel. Only the entries with i < j
  /// mean anything.
  const double* compute(RowRange from, RowRange to, std::size_t worker) {
    Buffer<double>& tile = tiles_[worker];
    tile.resize(height() * kTileWidth, 0.0);
    if (expanded_) {
      expanded_->write_later(from, to, tile.data(), kTileWidth, expanding_[worker], team_);
      return tile.data();
    }
    for (std::size_t first = to.begin; first < to.end; first += kPanelRows) {
      reduced_to_panel(geometry_, points_.row(from.begin), from.size(), points_.cols,
                       &panels_[first * points_.cols], &tile[first - to.begin], kTileWidth, Rounding::fused);
      if (points_.cols > 256 || geometry_.norm() == Norm::lp) team_.poll();
    }
    for (std::size_t i = 0; needs_arcs_ && i < from.size(); ++i) {
      double* row = &tile[i * kTileWidth];
      std::transform(row, row + to.size(), row, [&](double chord) { return geometry_.distance_from(chord); });
    }
    team_.poll();
    return tile.data();
  }

  /// Calls `body(to)` for runs of columns that cover those from `first` on.
  template <class Body>
  void for_columns_from(std::size_t first, const Body& body) const {
    for (std::size_t begin = first / kPanelRows * kPanelRows; begin < points_.rows; begin += kTileWidth) {
      body(RowRange{begin, std::min(points_.rows, begin + kTileWidth)});
    }
  }

  void (*fold)(const double*, std::size_t, double, bool, double*);

 private:
  MatrixView<double> points_;
  const Geometry& geometry_;
  bool needs_arcs_;
  std::optional<ExpandedDistances<double>> expanded_;
  Buffer<double> panels_;  // unless that has them
  PerWorker<Buffer<double>> tiles_;
  PerWorker<ExpandedDistances<double>::Scratch> expanding_;
  Team& team_;
};

// A job this small is not worth a thread.
bool is_tiny(const Coordinates& points) {
  return points.size() * points.size() * (points.dims + 8) < (1 << 21);
}

}  // namespace

Triangle row_costs(Distances& distances, Linkage linkage, Team& team) {
  const std::size_t size = distances.size();
  Triangle costs(size);
  const Geometry& geometry = distances.geometry();
  const Fold kind = uses_centers(linkage) && !geometry.has_norm() ? Fold::sum_of_squares
                    : has_reduced_costs(linkage, geometry)        ? Fold::sum
                                                                  : Fold::sum_of_roots;
  const auto fold = simd::kernels<simd::LinkageKernels>().fold[static_cast<int>(kind)];
  const auto take = [&](std::size_t i, RowRange to, const double* reduced, std::size_t) {
    fold(reduced, to.size(), 1, true, costs.row(i) + to.begin);
  };
  const std::vector<const double*> given = distances.rows_in_place();
  if (given.empty()) {
    distances.for_each_run(take);
    return costs;
  }
  team.for_blocks({size - 1, rows_per_task(size)}, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t i = begin; i < end; ++i) take(i, {i + 1, size}, given[i] + i + 1, 0);
  });
  return costs;
}

Triangle point_costs(const Coordinates& points, Linkage linkage, Team& team) {
  Triangle costs(points.size());
  CostTiles tiles(points.view(), points.geometry, linkage, team);
  team.begin_stage("distances", points.size());
  const Blocks blocks{points.size(), is_tiny(points) ? points.size() : tiles.height()};
  team.for_blocks(blocks, [&](std::size_t begin, std::size_t end, std::size_t worker) {
    const auto fill = [&](RowRange from, RowRange to) {
      const double* values = tiles.compute(from, to, worker);
      for (std::size_t i = from.begin; i < from.end && i + 1 < to.end; ++i, values += kTileWidth) {
        const std::size_t first = std::max(to.begin, i + 1);
        tiles.fold(values + (first - to.begin), to.end - first, 1, true, costs.row(i) + first);
      }
    };
    for (RowRange from{begin, 0}; from.begin < end; from.begin = from.end) {
      from.end = std::min(end, from.begin + tiles.height());
      // A panel on the diagonal needs only the rows before its end.
      std::size_t first = from.begin / kPanelRows * kPanelRows;
      for (; first + kPanelRows < from.end; first += kPanelRows)
        fill({from.begin, first + kPanelRows}, {first, first + kPanelRows});
      tiles.for_columns_from(first, [&](RowRange to) { fill(from, to); });
    }
    team.advance(end - begin);
  });
  return costs;
}

Triangle cluster_costs(const Coordinates& points, const Members& members, const std::vector<Id>& names,
                       Team& team) {
  Triangle costs(names.size());
  // The points, cluster by cluster.
  Buffer<double> values;
  std::vector<double> shares;
  std::vector<Id> owners;
  std::vector<std::size_t> starts;
  values.reserve(points.values.size());
  for (Id cluster = 0; cluster < names.size(); ++cluster) {
    starts.push_back(owners.size());
    for (Id point = names[cluster]; point != kNone; point = members.next(point)) {
      values.insert(values.end(), points[point], points[point + 1]);
      shares.push_back(members.share(point));
      owners.push_back(cluster);
    }
    team.poll();
  }
  starts.push_back(owners.size());
  CostTiles tiles({values.data(), points.size(), points.dims}, points.geometry, members.linkage(), team);
  const bool is_complete = members.linkage() == Linkage::complete;

  // Takes the totals of one cluster's rows, for some columns, into its costs.
  const auto gather = [&](Id cluster, RowRange to, const double* totals) {
    double* row = costs.row(cluster);
    for (std::size_t j = std::max(to.begin, starts[cluster + 1]); j < to.end; ++j) {
      double& cost = row[owners[j]];
      cost = is_complete ? std::max(cost, totals[j - to.begin]) : cost + shares[j] * totals[j - to.begin];
    }
  };
  team.begin_stage("distances", points.size());
  // A task takes the clusters that start in its block.
  team.for_blocks({points.size(), 4 * tiles.height()}, [&](std::size_t begin, std::size_t end,
                                                           std::size_t worker) {
    const RowRange own{begin == 0 ? 0 : owners[begin - 1] + std::size_t{1}, owners[end - 1] + std::size_t{1}};
    team.advance(end - begin);
    if (own.size() == 0) return;
    for (std::size_t i = own.begin; i < own.end; ++i)
      std::fill(costs.row(i) + i + 1, costs.row(i) + names.size(), 0.0);
    double totals[kTileWidth];
    tiles.for_columns_from(starts[own.begin + 1], [&](RowRange to) {
      for (RowRange from{starts[own.begin], 0}; from.begin < starts[own.end]; from.begin = from.end) {
        from.end = std::min(starts[own.end], from.begin + tiles.height());
        const double* tile = tiles.compute(from, to, worker);
        for (std::size_t i = from.begin; i < from.end; ++i, tile += kTileWidth) {
          tiles.fold(tile, to.size(), shares[i], i == starts[owners[i]], totals);
          if (i + 1 == starts[owners[i] + 1]) gather(owners[i], to, totals);
        }
      }
    });
  });
  return costs;
}

void apply_ward_weights(Triangle& costs, const std::vector<double>& weights, Team& team) {
  std::vector<double> leverages(weights.size());
  for (std::size_t i = 0; i < weights.size(); ++i) leverages[i] = leverage_of(Linkage::ward, weights[i]);
  team.for_blocks({costs.size(), rows_per_task(2 * costs.size())},
                  [&](std::size_t begin, std::size_t end, std::size_t) {
                    for (std::size_t i = begin; i < end; ++i) {
                      double* row = costs.row(i);
                      for (std::size_t j = i + 1; j < costs.size(); ++j)
                        row[j] /= leverages[i] + leverages[j];
                    }
                  });
}

}  // namespace covey::hierarchy
