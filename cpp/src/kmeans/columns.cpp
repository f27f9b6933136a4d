#include "kmeans/columns.hpp"

#include <algorithm>
#include <cmath>

#include "core/checks.hpp"
#include "core/rows.hpp"
#include "simd/kmeans_kernels.hpp"

namespace covey {
namespace {

// The columns' weighted sums about `pivot`, followed by their sums of squares.
template <class T>
std::vector<double> column_moments(const DataView& points, const Weights& weights, const double* pivot,
                                   Team& team) {
  const std::size_t cols = points.cols();
  const Blocks blocks{points.rows(), round_up(rows_per_task(4 * cols), 16)};
  PerWorker<Buffer<T>> copied(team.size());
  PerWorker<Buffer<double>> parts(team.slots());
  std::vector<double> moments(2 * cols);
  team.reduce(
      blocks.number(),
      [&](std::size_t block, std::size_t slot, std::size_t worker) {
        Buffer<double>& part = parts[slot];
        part.assign(2 * cols + 8, 0.0);  // The spare cache line keeps threads off each other's sums.
        const MatrixView<T> rows =
            contiguous_rows(points, blocks.begin(block), blocks.end(block), copied[worker]);
        simd::kernels<simd::SumKernels<T>>().add_moments(
            simd::pick_all(rows), weights.from(blocks.begin(block)), pivot, part.data(), part.data() + cols);
      },
      [&](std::size_t slot) {
        for (std::size_t j = 0; j < moments.size(); ++j) moments[j] += parts[slot][j];
      });
  return moments;
}

}  // namespace

ColumnSummary summarise_columns(const DataView& points, const Weights& weights, Team& team) {
  // The heaviest row is within √n deviations of the mean, which bounds the cancellation in the variance.
  std::size_t heaviest = 0;
  while (weights[heaviest] < weights.largest()) ++heaviest;
  const std::vector<double> pivot = take_rows(points, {heaviest}).values;
  const std::vector<double> moments = with_value_type(
      points, [&](auto zero) { return column_moments<decltype(zero)>(points, weights, pivot.data(), team); });

  const std::size_t cols = points.cols();
  ColumnSummary summary{0, std::vector<double>(cols)};
  bool surely_usable = !weights.are_given();  // A small weight can hide a huge value.
  for (std::size_t j = 0; j < cols; ++j) {
    surely_usable = surely_usable && std::abs(pivot[j]) + std::sqrt(moments[cols + j]) < kLargestValue / 2;
    const double shift = moments[j] / weights.total();
    const double variance = std::max(0.0, moments[cols + j] / weights.total() - shift * shift);
    summary.mean_variance += variance / static_cast<double>(cols);
    if (std::abs(pivot[j] + shift) > 1024 * std::sqrt(variance)) summary.origin[j] = pivot[j];
  }
  if (!surely_usable) check_values(points, team);
  return summary;
}

}  // namespace covey
