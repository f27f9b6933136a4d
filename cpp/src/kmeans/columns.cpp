#include "kmeans/columns.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <utility>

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

bool is_far_from_zero(double mean, double variance) { return std::abs(mean) > 1024 * std::sqrt(variance); }

// The mean and the variance of a column.
std::pair<double, double> spread_of(const std::vector<double>& moments, const std::vector<double>& pivot,
                                    std::size_t column, double total_weight) {
  const double shift = moments[column] / total_weight;
  return {pivot[column] + shift,
          std::max(0.0, moments[pivot.size() + column] / total_weight - shift * shift)};
}

// Rare or light rows hardly show in a variance, but a sum about the pivot would round their digits away. If
// these are not all the rows, any column may turn out to be far from zero.
std::vector<double> mark_small_values(const Points& points, const Weights& weights,
                                      const std::vector<double>& pivot, const std::vector<double>& moments,
                                      bool are_all_rows, Team& team) {
  std::vector<double> marks(pivot.size());
  std::vector<std::size_t> open;
  for (std::size_t j = 0; j < pivot.size(); ++j) {
    if (4 * moments[pivot.size() + j] <= weights.least_positive() * pivot[j] * pivot[j]) continue;
    const auto [mean, variance] = spread_of(moments, pivot, j, weights.total());
    if (!are_all_rows || is_far_from_zero(mean, variance)) open.push_back(j);
  }
  if (open.empty()) return marks;
  std::vector<std::atomic<bool>> found(open.size());
  team.for_blocks(points.blocks(4 * open.size()), [&](std::size_t begin, std::size_t end, std::size_t) {
    points.data.visit([&](const auto& view) {
      for (std::size_t row = begin; row < end; ++row) {
        for (std::size_t i = 0; i < open.size() && weights[row] > 0; ++i) {
          const double value = view(row, open[i]) * points.scale(row);
          const double rounded = (value - pivot[open[i]]) + pivot[open[i]];
          if (std::abs(rounded - value) > 0x1p-10 * std::abs(value))
            found[i].store(true, std::memory_order_relaxed);
        }
      }
    });
  });
  for (std::size_t i = 0; i < open.size(); ++i) marks[open[i]] = found[i] ? 1 : 0;
  return marks;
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
                                   const std::vector<double>& pivot, bool are_all_rows, Team& team) {
  std::vector<double> moments = with_value_type(points.data, [&](auto zero) {
    return typed_moments<decltype(zero)>(points, weights, pivot.data(), team);
  });
  const std::vector<double> marks = mark_small_values(points, weights, pivot, moments, are_all_rows, team);
  moments.insert(moments.end(), marks.begin(), marks.end());
  return moments;
}

ColumnSummary summary_from(const std::vector<double>& moments, const std::vector<double>& pivot,
                           double total_weight) {
  const std::size_t cols = pivot.size();
  ColumnSummary summary{0, std::vector<double>(cols)};
  for (std::size_t j = 0; j < cols; ++j) {
    const auto [mean, variance] = spread_of(moments, pivot, j, total_weight);
    summary.mean_variance += variance / static_cast<double>(cols);
    if (moments[2 * cols + j] == 0 && is_far_from_zero(mean, variance)) summary.origin[j] = pivot[j];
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
  const std::vector<double> pivot = points.take({weights.heaviest()}).values;
  const std::vector<double> moments = column_moments(points, weights, pivot, true, team);

  const std::size_t cols = points.cols();
  bool surely_usable = !weights.are_given();  // A small weight can hide a huge value.
  for (std::size_t j = 0; j < cols; ++j)
    surely_usable = surely_usable && std::abs(pivot[j]) + std::sqrt(moments[cols + j]) < kLargestValue / 2;
  if (!surely_usable && points.scales == nullptr) check_values(points.data, team);
  return summary_from(moments, pivot, weights.total());
}

}  // namespace covey
