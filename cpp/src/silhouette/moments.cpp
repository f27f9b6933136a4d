// The mean of ‖x − y‖² over a cluster's rows y is ‖x − centroid‖² plus the cluster's variance. Cosine
// distance is half that square between unit rows.
#include <unordered_map>
#include <utility>

#include "core/polling.hpp"
#include "search/row_pairs.hpp"
#include "search/sparse_tiles.hpp"
#include "silhouette/centroids.hpp"
#include "silhouette/strategies.hpp"

namespace covey::silhouette {
namespace {

Standing standing_of(std::size_t row, const double* squares, const std::vector<double>& variances,
                     const Clusters& clusters) {
  const std::size_t own = clusters.of_row(row);
  Standing standing{(squares[own] + variances[own]) * clusters.size(own)};
  for (std::size_t cluster = 0; cluster < clusters.count(); ++cluster) {
    if (cluster != own) standing.record(false, squares[cluster] + variances[cluster], 1);
  }
  return standing;
}

Standings from_dense_moments(const Space& space, const Clusters& clusters, Team& team) {
  const Centroids centroids(space, clusters, team);
  Standings standings = result_vector<Standing>(space.rows(), team);
  PerWorker<Centroids::Scratch> scratch(team.size());
  PerWorker<Buffer<double>> rows(team.size());
  const Blocks blocks{space.rows(), round_up(rows_per_task(8 * space.dims() + clusters.count()), 8)};
  team.for_blocks(blocks, [&](std::size_t begin, std::size_t end, std::size_t worker) {
    rows[worker].resize((end - begin) * space.dims());
    space.write_coordinates({begin, end}, rows[worker].data());
    centroids.measure(
        rows[worker].data(), end - begin, scratch[worker], team, [&](std::size_t i, const double* squares) {
          standings[begin + i] = standing_of(begin + i, squares, centroids.variances(), clusters);
        });
  });
  return standings;
}

using SparseMean = std::vector<std::pair<std::size_t, double>>;

SparseMean sparse_centroid(const Space& space, const Clusters& clusters, std::size_t cluster, Team& team) {
  std::unordered_map<std::size_t, double> sums;
  SparseMean row;
  const RowRange run = clusters.positions(cluster);
  for (std::size_t position = run.begin; position < run.end; ++position) {
    row.clear();
    for_each_value(space.points(), clusters.row_at(position),
                   [&](std::size_t column, double value) { row.emplace_back(column, value); });
    const auto value_at = [&](std::size_t i) { return row[i].second; };
    const double length =  // as a Minkowski length, which cannot underflow
        space.kind() == MetricKind::cosine ? reduced_length(Norm::lp, 2, row.size(), value_at) : 1;
    for (const auto& [column, value] : row) sums[column] += value / length;
    team.poll();
  }
  row.assign(sums.begin(), sums.end());
  std::sort(row.begin(), row.end());
  for (auto& entry : row) entry.second /= clusters.size(cluster);
  return row;
}

// The centroids stay sparse, so together they are no larger than the points.
Standings from_sparse_moments(const Space& space, const Clusters& clusters, Team& team) {
  const std::size_t count = clusters.count();
  std::vector<SparseMean> means(count);
  team.for_each(count, [&](std::size_t cluster, std::size_t) {
    means[cluster] = sparse_centroid(space, clusters, cluster, team);
  });
  std::vector<double> values;
  std::vector<std::int64_t> columns, starts{0};
  for (SparseMean& mean : means) {
    for (const auto& [column, value] : std::exchange(mean, {})) {
      columns.push_back(static_cast<std::int64_t>(column));
      values.push_back(value);
    }
    starts.push_back(static_cast<std::int64_t>(values.size()));
  }
  const Space centroids(CsrView<double, std::int64_t>{values.data(), columns.data(), starts.data(), count,
                                                      space.points().cols()},
                        MetricKind::sqeuclidean, team);
  const SparseTiles tiles(space, centroids, team);

  std::vector<double> own_squares(space.rows()), variances(count);
  team.for_blocks({space.rows(), 64}, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t row = begin; row < end; ++row)
      tiles.reduced({row, row + 1}, {clusters.of_row(row), clusters.of_row(row) + 1}, &own_squares[row], 1);
  });
  for (std::size_t row = 0; row < space.rows(); ++row)
    variances[clusters.of_row(row)] += own_squares[row] / clusters.size(clusters.of_row(row));

  Standings standings(space.rows());
  team.for_blocks({space.rows(), 64}, [&](std::size_t begin, std::size_t end, std::size_t) {
    Buffer<double> squares(count);
    for (std::size_t row = begin; row < end; ++row) {
      tiles.reduced({row, row + 1}, {0, count}, squares.data(), count);
      standings[row] = standing_of(row, squares.data(), variances, clusters);
    }
  });
  return standings;
}

}  // namespace

Standings from_moments(const Space& space, const Clusters& clusters, Team& team) {
  return (space.has_coordinates() ? from_dense_moments : from_sparse_moments)(space, clusters, team);
}

}  // namespace covey::silhouette
