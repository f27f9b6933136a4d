// The mean of ‖x − y‖² over a cluster's rows y is ‖x − centroid‖² plus the cluster's variance. Cosine
// distance is half that square between unit rows.
#include <algorithm>
#include <iterator>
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
  PerWorker<Buffer<double>> scratch(team.size());
  PerWorker<Buffer<double>> rows(team.size());
  const Blocks blocks{space.rows(), round_up(rows_per_task(8 * space.dims() + clusters.count()), 8)};
  team.for_blocks(blocks, [&](std::size_t begin, std::size_t end, std::size_t worker) {
    rows[worker].resize((end - begin) * space.dims());
    space.write_coordinates({begin, end}, rows[worker].data());
    centroids.measure(
        rows[worker].data(), end - begin, scratch[worker], team, [&](std::size_t i, double* squares) {
          for (const Remainder& remainder : centroids.remainders())
            squares[remainder.cluster] +=
                remainder.correction(rows[worker][i * space.dims() + remainder.column]);
          standings[begin + i] = standing_of(begin + i, squares, centroids.variances(), clusters);
        });
  });
  return standings;
}

bool is_left_of(const Remainder& a, const Remainder& b) { return a.column < b.column; }

// By rising column.
std::vector<Remainder> sparse_centroid(const Space& space, const Clusters& clusters, std::size_t cluster,
                                       Team& team) {
  struct Column {
    double first, sum = 0, stored = 0;  // The sum is taken about the first value.
  };
  std::unordered_map<std::size_t, Column> columns;
  std::vector<std::pair<std::size_t, double>> row;
  const RowRange run = clusters.positions(cluster);
  for (std::size_t position = run.begin; position < run.end; ++position) {
    row.clear();
    for_each_value(space.points(), clusters.row_at(position),
                   [&](std::size_t column, double value) { row.emplace_back(column, value); });
    const auto value_at = [&](std::size_t i) { return row[i].second; };
    const double length =  // as a Minkowski length, which cannot underflow
        space.kind() == MetricKind::cosine ? reduced_length(Norm::lp, 2, row.size(), value_at) : 1;
    for (const auto& [number, value] : row) {
      Column& column = columns.try_emplace(number, Column{value / length}).first->second;
      column.sum += value / length - column.first;
      ++column.stored;
    }
    team.poll();
  }
  const double size = clusters.size(cluster);
  std::vector<Remainder> mean;
  mean.reserve(columns.size());
  for (const auto& [number, column] : columns)
    mean.emplace_back(cluster, number, column.first * (column.stored / size), column.sum / size);
  std::sort(mean.begin(), mean.end(), is_left_of);
  return mean;
}

// The centroids stay sparse, so together they have no more entries than the points.
Standings from_sparse_moments(const Space& space, const Clusters& clusters, Team& team) {
  const std::size_t count = clusters.count();
  std::vector<std::vector<Remainder>> means(count);
  team.for_each(count, [&](std::size_t cluster, std::size_t) {
    means[cluster] = sparse_centroid(space, clusters, cluster, team);
  });
  std::vector<double> values;
  std::vector<std::int64_t> columns, starts{0};
  for (const std::vector<Remainder>& mean : means) {
    for (const Remainder& entry : mean) {
      columns.push_back(static_cast<std::int64_t>(entry.column));
      values.push_back(entry.kept);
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

  std::vector<Remainder> remainders;
  // Scaling a row to unit length rounds it by as much as they hold.
  for (std::size_t cluster = 0; cluster < count && space.kind() != MetricKind::cosine; ++cluster) {
    std::copy_if(means[cluster].begin(), means[cluster].end(), std::back_inserter(remainders),
                 [&](const Remainder& entry) { return entry.matters_beside(variances[cluster]); });
  }
  std::stable_sort(remainders.begin(), remainders.end(), is_left_of);
  // A row without that column is too far from the cluster to need one.
  const auto correct = [&](std::size_t row, double* squares) {
    for_each_value(space.points(), row, [&](std::size_t column, double value) {
      auto entry =
          std::lower_bound(remainders.begin(), remainders.end(), Remainder(0, column, 0, 0), is_left_of);
      for (; entry != remainders.end() && entry->column == column; ++entry)
        squares[entry->cluster] += entry->correction(value);
    });
  };

  Standings standings(space.rows());
  team.for_blocks({space.rows(), 64}, [&](std::size_t begin, std::size_t end, std::size_t) {
    Buffer<double> squares(count);
    for (std::size_t row = begin; row < end; ++row) {
      tiles.reduced({row, row + 1}, {0, count}, squares.data(), count);
      if (!remainders.empty()) correct(row, squares.data());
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
