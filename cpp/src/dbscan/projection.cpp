#include "dbscan/projection.hpp"

#include <algorithm>
#include <cmath>

#include "core/rows.hpp"
#include "dbscan/shell.hpp"
#include "search/panels.hpp"
#include "search/principal_axes.hpp"
#include "search/sample.hpp"
#include "simd/pair_kernels.hpp"

namespace covey::density {
namespace {

using simd::kPanelRows;

constexpr std::size_t kLeastColumns = 32;
constexpr std::size_t kMostAxes = 128;
constexpr std::size_t kAxisStep = 8;
constexpr std::size_t kTrialRows = 192;

// Tries each number of axes on the pairs of some projected rows. Costs count columns compared in a tile.
std::size_t cheapest_axes(const Matrix<double>& trial, std::size_t cols, double radius) {
  const std::size_t steps = trial.cols / kAxisStep;
  std::vector<double> survivors(steps);
  double pairs = 0;
  double close_pairs = 0;
  for (std::size_t a = 0; a < trial.rows; ++a) {
    for (std::size_t b = 0; b < a; ++b, ++pairs) {
      double squared = 0;
      for (std::size_t step = 0; step < steps; ++step) {
        squared +=
            squared_distance(trial.row(a) + step * kAxisStep, trial.row(b) + step * kAxisStep, kAxisStep);
        survivors[step] += squared <= radius * radius ? 1 : 0;
      }
      close_pairs += squared <= 9 * radius * radius ? 1 : 0;
    }
  }
  // Boxes dismiss most pairs that are several radii apart, whatever the axes. A survivor is compared in full,
  // alone and from further out in the cache.
  const double compared = std::min(pairs, 2 * close_pairs + pairs / 50);
  const double recheck = 2000 + 40 * static_cast<double>(cols);
  std::size_t best = 0;
  double least = 0.7 * compared * static_cast<double>(cols);
  for (std::size_t step = 0; step < steps; ++step) {
    const std::size_t axes = (step + 1) * kAxisStep;
    const double cost = compared * static_cast<double>(axes) + (survivors[step] + 1) * recheck;
    if (cost < least) {
      least = cost;
      best = axes;
    }
  }
  return best;
}

}  // namespace

Projection::Projection(const DataView& points, double radius, std::optional<std::size_t> forced_axes,
                       Team& team) {
  // The limit from the rows keeps finding the axes well below the cost of comparing all pairs in full.
  const std::size_t affordable =
      std::min({points.cols() / 2, points.rows() / 128, kMostAxes}) / kAxisStep * kAxisStep;
  const std::size_t most =
      forced_axes.value_or(points.cols() < kLeastColumns || points.rows() < 4096 ? 0 : affordable);
  if (most == 0) return;
  origin_ = middle_of(points);
  const std::size_t samples = std::max(most, std::min<std::size_t>(points.rows() / 16, 1024));
  const auto sample = [&](std::size_t count, std::size_t skipped) {
    return centered(take_rows(points, sample_rows(points.rows(), count, skipped)), origin_.data());
  };
  Matrix<double> axes = principal_axes(sample(samples, 0), most, team);
  axes_ = most;
  if (!forced_axes)
    axes_ = cheapest_axes(products(sample(kTrialRows, samples), axes, team), points.cols(), radius);
  axes.rows = axes_;
  panels_ = pack_panels(axes.view(), team);
}

double Projection::apply(const DataView& points, float* out, Team& team) const {
  const std::size_t cols = points.cols();
  PerWorker<Buffer<double>> scratch(team.size());
  PerWorker<double> furthest(team.size(), 0.0);
  team.for_blocks({points.rows(), kPanelRows}, [&](std::size_t begin, std::size_t end, std::size_t worker) {
    scratch[worker].resize(kPanelRows * cols);
    double* rows = scratch[worker].data();
    copy_rows(points, begin, end, rows);
    for (double* row = rows; row != rows + (end - begin) * cols; row += cols) {
      for (std::size_t j = 0; j < cols; ++j) row[j] -= origin_[j];
      furthest[worker] = std::max(furthest[worker], dot(row, row, cols));
    }
    dots_with_panels({rows, end - begin, cols}, panels_.data(), axes_, out + begin * axes_, axes_, team);
  });
  double squared = 0;
  for (std::size_t worker = 0; worker < furthest.size(); ++worker)
    squared = std::max(squared, furthest[worker]);
  return std::sqrt(squared);
}

// Rounding to float32, and float64's share of the sums and of the axes' want of orthogonality.
double Projection::error(double distance) const {
  return distance * (0x1p-24 + 4 * static_cast<double>(axes_) * summing_error<double>(origin_.size()));
}

}  // namespace covey::density
