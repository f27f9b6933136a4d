#include "kmeans/columns.hpp"

#include <algorithm>
#include <cmath>

#include "core/checks.hpp"
#include "core/rows.hpp"
#include "simd/kmeans_kernels.hpp"

namespace covey {
namespace {

template <class T>
std::vector<double> typed_moments(const Points& points, const Weights& weights, const double* pivot,
                                  Team& team) {
  const std::size_t cols = points.cols();
  const Blocks blocks = points.blocks(4 * cols);
  PerWorker<Buffer<T>> copied(team.size());
  PerWorker<Buffer<double>> parts(team.slots());
  std::vector<double> moments(2 * cols);
  team.reduce(
      blocks.number(),
      [&](std::size_t block, std::size_t slot, std::size_t worker) {
        Buffer<double>& part = parts[slot];
        part.assign(2 * cols + 8, 0.0);  // The spare cache line keeps threads off each other's sums.
        const auto rows = points.block(blocks.begin(block), blocks.end(block), copied[worker]);
        simd::kernels<simd::SumKernels<T>>().add_moments(rows, weights.from(blocks.begin(block)), pivot,
                                                         part.data(), part.data() + cols);
      },
      [&](std::size_t slot) {
        for (std::size_t j = 0; j < moments.size(); ++j) moments[j] += parts[slot][j];
      });
  return moments;
}

// Each column's variance by Welford's update over its stored values, with its zeros added at the end.
double sparse_mean_variance(const Points& points, const Weights& weights, Team& team) {
  struct Column {
    double weight, mean, scatter;
  };
  std::vector<Column> columns(points.cols());
  SparseRow stored;
  for (std::size_t row = 0; row < points.rows(); ++row) {
    if (row % 1024 == 0) team.poll();
    if (weights[row] == 0) continue;
    points.read(row, stored);
    for (std::size_t i = 0; i < stored.columns.size(); ++i) {
      Column& column = columns[stored.columns[i]];
      const double offset = stored.values[i] - column.mean;
      column.weight += weights[row];
      column.mean += offset * weights[row] / column.weight;
      column.scatter += weights[row] * offset * (stored.values[i] - column.mean);
    }
  }
  double scatter = 0;
  for (const Column& column : columns) {
    scatter +=
        column.scatter + column.mean * column.mean * column.weight * (1 - column.weight / weights.total());
  }
  return scatter / weights.total() / static_cast<double>(points.cols());
}

}  // namespace

std::vector<double> column_moments(const Points& points, const Weights& weights,
                                   const std::vector<double>& pivot, Team& team) {
  return with_value_type(points.data, [&](auto zero) {
    return typed_moments<decltype(zero)>(points, weights, pivot.data(), team);
  });
}

ColumnSummary summary_from(const std::vector<double>& moments, const std::vector<double>& pivot,
                           double total_weight) {
  const std::size_t cols = pivot.size();
  ColumnSummary summary{0, std::vector<double>(cols)};
  for (std::size_t j = 0; j < cols; ++j) {
    const double shift = moments[j] / total_weight;
    const double variance = std::max(0.0, moments[cols + j] / total_weight - shift * shift);
    summary.mean_variance += variance / static_cast<double>(cols);
    if (std::abs(pivot[j] + shift) > 1024 * std::sqrt(variance)) summary.origin[j] = pivot[j];
  }
  return summary;
}

ColumnSummary summarise_columns(const Points& points, const Weights& weights, bool needs_variance,
                                Team& team) {
  if (points.data.is_sparse()) {
    if (points.scales == nullptr) check_values(points.data, team);
    return {needs_variance ? sparse_mean_variance(points, weights, team) : 0,
            std::vector<double>(points.cols())};
  }

  // The heaviest row is within √n deviations of the mean, which bounds the cancellation in the variance.
  std::size_t heaviest = 0;
  while (weights[heaviest] < weights.largest()) {
    if (++heaviest % rows_per_task(1) == 0) team.poll();
  }
  const std::vector<double> pivot = points.take({heaviest}).values;
  const std::vector<double> moments = column_moments(points, weights, pivot, team);

  const std::size_t cols = points.cols();
  bool surely_usable = !weights.are_given();  // A small weight can hide a huge value.
  for (std::size_t j = 0; j < cols; ++j)
    surely_usable = surely_usable && std::abs(pivot[j]) + std::sqrt(moments[cols + j]) < kLargestValue / 2;
  if (!surely_usable && points.scales == nullptr) check_values(points.data, team);
  return summary_from(moments, pivot, weights.total());
}

}  // namespace covey
