// The strategies that visit every pair of rows.
#include <cmath>
#include <numeric>

#include "core/checks.hpp"
#include "search/block_pairs.hpp"
#include "search/expanded_distances.hpp"
#include "search/pair_tiles.hpp"
#include "search/row_pairs.hpp"
#include "silhouette/sorted_rows.hpp"
#include "silhouette/strategies.hpp"

namespace covey::silhouette {
namespace {

// Each call of a custom metric has a cost of its own, which only large tiles repay.
constexpr std::size_t kCustomTile = 512;

// The sum of each row's distances to each cluster. Rows have whatever order the strategy gives them.
class SumTable {
 public:
  SumTable(const Clusters& clusters, Team& team)
      : clusters_(clusters), sums_(clusters.rows() * clusters.count()) {
    team.for_blocks({sums_.size(), rows_per_task(1)}, [&](std::size_t begin, std::size_t end, std::size_t) {
      std::fill(sums_.data() + begin, sums_.data() + end, 0.0);
    });
  }

  void add(std::size_t cluster, RowRange rows, const double* sums) {
    double* to = sums_.data() + cluster * clusters_.rows() + rows.begin;
    std::transform(sums, sums + rows.size(), to, to, std::plus<>());
  }

  template <class RowAt>
  Standings standings(const RowAt& row_at, Team& team) const {
    Standings result(clusters_.rows());
    const Blocks blocks{result.size(), rows_per_task(4 * clusters_.count())};
    team.for_blocks(blocks, [&](std::size_t begin, std::size_t end, std::size_t) {
      for (std::size_t i = begin; i < end; ++i) {
        const std::size_t own = clusters_.of_row(row_at(i));
        Standing standing;
        for (std::size_t cluster = 0; cluster < clusters_.count(); ++cluster)
          standing.record(cluster == own, sums_[cluster * result.size() + i], clusters_.size(cluster));
        result[row_at(i)] = standing;
      }
    });
    return result;
  }

 private:
  const Clusters& clusters_;
  Buffer<double> sums_;
};

// Sums the tiles of a band of rows by the clusters of their columns.
class Band {
 public:
  Band(const Space& space, const PairTiles& tiles, const Clusters& clusters, Team& team)
      : tiles_(tiles), clusters_(clusters), team_(team), rows_(tiles.tile_rows()), cols_(tiles.tile_cols()) {
    if (space.metric().distances) {
      rows_ = std::min<std::size_t>(kCustomTile,
                                    rows_per_task(space.points().is_sparse() ? 2048 : 4 * space.dims()));
      cols_ = kCustomTile;
    }
    rows_ = std::min(rows_, rows_per_task(clusters.count()));
  }

  std::size_t rows() const { return rows_; }

  /// Starts again with at most `rows()` rows. `mirror(row, columns, distances)` sees each piece of a row.
  template <class Mirror>
  void sum(RowRange from, RowRange columns, const Mirror& mirror) {
    height_ = from.size();
    sums_.assign(clusters_.count() * height_, 0.0);
    for (std::size_t first = columns.begin; first < columns.end; first += cols_) {
      const RowRange to{first, std::min(columns.end, first + cols_)};
      const std::size_t stride =
          round_up(to.size(), 16) + 8;  // so that a column's lines do not collide in cache
      tile_.resize(height_ * stride);
      tiles_.distances(from, to, tile_.data(), stride, scratch_);
      for (std::size_t row = from.begin; row < from.end; ++row) {
        double* distances = tile_.data() + (row - from.begin) * stride;
        if (row >= to.begin && row < to.end) distances[row - to.begin] = 0;
        mirror(row, to, distances);
      }
      for (std::size_t j = 0; j < to.size(); ++j) {
        double* sums = sums_.data() + clusters_.of_row(to.begin + j) * height_;
        for (std::size_t i = 0; i < height_; ++i) sums[i] += tile_[i * stride + j];
      }
      team_.poll();
    }
    for (std::size_t at = 0; at < sums_.size(); ++at) {
      if (std::isnan(sums_[at]))
        refuse("The metric gave NaN for row ", from.begin + at % height_, " and another.");
    }
  }

  /// One for each row of the band.
  const double* sums(std::size_t cluster) const { return sums_.data() + cluster * height_; }

 private:
  const PairTiles& tiles_;
  const Clusters& clusters_;
  Team& team_;
  std::size_t rows_, cols_, height_ = 0;
  PairTiles::Scratch scratch_;
  Buffer<double> tile_, sums_;
};

}  // namespace

Standings from_each_pair(const SortedRows& sorted, Team& team) {
  const Clusters& clusters = sorted.clusters();
  const std::size_t least = sorted.dims() >= 64 && clusters.rows() < 1024 ? 128 : 256;  // two tasks a round
  const Blocks blocks{clusters.rows(),
                      std::clamp<std::size_t>(round_up(clusters.rows() / 24, kPanelRows), least, 1024)};
  SumTable table(clusters, team);
  PerWorker<Buffer<double>> panels(team.size(), Buffer<double>(kPanelRows * sorted.dims(), 0.0));
  PerWorker<Buffer<double>> row_sums(team.size(), Buffer<double>(blocks.size + simd::kMaxLanes, 0.0));
  for_each_block_pair(
      blocks, "measuring pairs", team, [&](RowRange first, RowRange second, std::size_t worker) {
        double* mirrored = first.begin == second.begin ? nullptr : row_sums[worker].data();
        clusters.for_each_run(first, [&](std::size_t panel_cluster, RowRange members) {
          for (std::size_t begin = members.begin; begin < members.end; begin += kPanelRows) {
            const RowRange points{begin, std::min(members.end, begin + kPanelRows)};
            pack_panel(sorted.row(begin), points.size(), sorted.dims(), panels[worker].data());
            clusters.for_each_run(second, [&](std::size_t cluster, RowRange run) {
              table.add(cluster, points,
                        sorted.sums(panels[worker].data(), points.size(), run, team, mirrored).data());
              if (mirrored != nullptr) table.add(panel_cluster, run, mirrored);
            });
            team.poll();
          }
        });
      });
  return table.standings([&](std::size_t position) { return clusters.row_at(position); }, team);
}

Standings from_expanded_squares(const SortedRows& sorted, Team& team) {
  constexpr std::size_t kHeight = ExpandedDistances<double>::kBlockRows;
  static_assert(kHeight % kPanelRows == 0);
  struct Scratch {
    ExpandedDistances<double>::Scratch expanding;
    Buffer<double> tile, sums;
  };
  const Clusters& clusters = sorted.clusters();
  const MatrixView<double> rows{sorted.row(0), clusters.rows(), sorted.dims()};
  const ExpandedDistances<double> expanded(rows, simd::Wanted::root, team);
  SumTable table(clusters, team);
  PerWorker<Scratch> scratches(team.size());
  // Adds each pair to the sums of both its rows. `to` begins where `from` does, or after its end.
  const auto add = [&](RowRange from, RowRange to, Scratch& scratch) {
    scratch.tile.resize(from.size() * to.size());
    expanded.write_later(from, to, scratch.tile.data(), to.size(), scratch.expanding, team);
    const auto at = [&](std::size_t i, std::size_t j) {
      return scratch.tile.data() + (i - from.begin) * to.size() + (j - to.begin);
    };
    for (std::size_t i = to.begin; i < from.end; ++i) std::fill(at(i, to.begin), at(i, i + 1), 0.0);
    scratch.sums.resize(from.size());
    clusters.for_each_run(to, [&](std::size_t cluster, RowRange run) {
      for (std::size_t i = from.begin; i < from.end; ++i)
        scratch.sums[i - from.begin] = std::reduce(at(i, run.begin), at(i, run.end));
      table.add(cluster, from, scratch.sums.data());
    });
    for (std::size_t i = from.begin; i < from.end; ++i) table.add(clusters.at(i), to, at(i, to.begin));
  };
  const Blocks blocks{rows.rows, std::clamp(round_up(rows.rows / 8, kHeight), kHeight, 6 * kHeight)};
  for_each_block_pair(blocks, "measuring pairs", team,
                      [&](RowRange first, RowRange second, std::size_t worker) {
                        for (std::size_t begin = first.begin; begin < first.end; begin += kHeight) {
                          add({begin, std::min(first.end, begin + kHeight)},
                              {std::max(second.begin, begin), second.end}, scratches[worker]);
                        }
                      });
  return table.standings([&](std::size_t position) { return clusters.row_at(position); }, team);
}

Standings from_each_tile(const Space& space, const Clusters& clusters, Team& team) {
  const PairTiles tiles(space, space, team, Rounding::fused);
  SumTable table(clusters, team);
  PerWorker<Band> bands(team.size(), Band(space, tiles, clusters, team));
  const std::size_t least = space.metric().is_thread_safe && space.metric().distances ? kCustomTile : 64;
  const Blocks blocks{space.rows(), std::clamp<std::size_t>(round_up(space.rows() / 12, least), least, 2048)};
  for_each_block_pair(
      blocks, "measuring pairs", team, [&](RowRange first, RowRange second, std::size_t worker) {
        Band& band = bands[worker];
        for (std::size_t begin = first.begin; begin < first.end; begin += band.rows()) {
          const RowRange rows{begin, std::min(first.end, begin + band.rows())};
          band.sum(rows, second, [&](std::size_t row, RowRange columns, const double* distances) {
            if (first.begin != second.begin) table.add(clusters.of_row(row), columns, distances);
          });
          for (std::size_t cluster = 0; cluster < clusters.count(); ++cluster)
            table.add(cluster, rows, band.sums(cluster));
        }
      });
  return table.standings([](std::size_t row) { return row; }, team);
}

Standings from_whole_rows(const Space& space, const Clusters& clusters, Team& team) {
  const PairTiles tiles(space, space, team, Rounding::fused);
  Standings standings(space.rows());
  PerWorker<Band> bands(team.size(), Band(space, tiles, clusters, team));
  team.for_blocks(
      {space.rows(), bands[0].rows()}, [&](std::size_t begin, std::size_t end, std::size_t worker) {
        bands[worker].sum({begin, end}, {0, space.rows()}, [](std::size_t, RowRange, const double*) {});
        for (std::size_t cluster = 0; cluster < clusters.count(); ++cluster) {
          const double* sums = bands[worker].sums(cluster);
          for (std::size_t row = begin; row < end; ++row)
            standings[row].record(cluster == clusters.of_row(row), sums[row - begin], clusters.size(cluster));
        }
      });
  return standings;
}

Standings from_matrix(const DataView& distances, const Clusters& clusters, Team& team) {
  constexpr std::size_t kWays = 8;  // running sums for a cluster, so that its next column need not wait
  const double tolerance = 100 * (distances.is_float32() ? 0x1p-23 : 0x1p-52);
  Standings standings(clusters.rows());
  const Blocks blocks{clusters.rows(), rows_per_task(clusters.rows())};
  team.for_blocks(blocks, [&](std::size_t begin, std::size_t end, std::size_t) {
    Buffer<double> sums;
    for (std::size_t row = begin; row < end; ++row) {
      sums.assign(kWays * clusters.count(), 0.0);
      for_each_value(distances, row, [&](std::size_t column, double distance) {
        if (column == row && distance > tolerance) {
          refuse("The precomputed distance matrix contains non-zero elements on the diagonal. ",
                 "Use np.fill_diagonal(X, 0).");
        }
        sums[clusters.of_row(column) * kWays + column % kWays] += distance;
      });
      for (std::size_t cluster = 0; cluster < clusters.count(); ++cluster) {
        const double* ways = sums.data() + cluster * kWays;
        standings[row].record(cluster == clusters.of_row(row), std::accumulate(ways, ways + kWays, 0.0),
                              clusters.size(cluster));
      }
    }
  });
  return standings;
}

}  // namespace covey::silhouette
