#include "search/stretch.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/checks.hpp"
#include "core/rows.hpp"
#include "search/cholesky.hpp"
#include "search/panels.hpp"
#include "search/row_pairs.hpp"
#include "search/sample.hpp"
#include "simd/pair_kernels.hpp"

namespace covey {
namespace {

using simd::kPanelRows;

// Within these, no power in a formula overflows or underflows near a moderate radius.
bool is_moderate(double value) { return value > 1e-30 && value < 1e30; }
constexpr double kGreatestPower = 8;
// Of a row's length. Mapping leaves a shorter gap under eight digits.
constexpr double kLeastShare = 0x1p-26;

}  // namespace

std::optional<Stretch> Stretch::of(const Space& space, Team& team) {
  const std::size_t cols = space.dims();
  const Formula& formula = space.metric().formula;
  if (space.kind() != MetricKind::custom || formula.kind == Formula::Kind::none || space.points().is_sparse())
    return std::nullopt;
  Stretch stretch;
  stretch.formula_ = formula;
  const bool is_weighted = formula.kind == Formula::Kind::weights;
  const double p = stretch.p_ = is_weighted ? space.p() : 2;
  if (formula.values.size() != (stretch.is_diagonal() ? cols : cols * cols) ||
      !(p >= 1 && p <= kGreatestPower))
    return std::nullopt;
  for (std::size_t j = 0; j < cols; ++j) {
    const double value = formula.values[stretch.is_diagonal() ? j : j * cols + j];
    stretch.scales_.push_back(std::pow(value, formula.kind == Formula::Kind::variances ? -0.5 : 1 / p));
    if (!(value > 0 && is_moderate(stretch.scales_[j])) && !(is_weighted && value == 0)) return std::nullopt;
  }
  const std::optional<double> gain =
      stretch.is_diagonal() ? static_cast<double>(cols) : stretch.factorise(team);
  if (!gain) return std::nullopt;
  // The factor and the formula each lose a share of the squared sum of the scaled differences, which is at
  // most `gain` times the distance.
  stretch.error_ = 8 * summing_error<double>(cols) * *gain * *gain + 1e-13;
  if (!(stretch.error_ < 1e-2)) return std::nullopt;
  stretch.origin_ = middle_of(space.points());
  return stretch;
}

double Stretch::extent(const DataView& points, Team& team) const {
  const Blocks blocks{points.rows(), rows_per_task(4 * points.cols())};
  std::vector<double> extents(blocks.number());
  team.for_each(blocks.number(), [&](std::size_t block, std::size_t) {
    double extent = 0;
    for (std::size_t row = blocks.begin(block); row < blocks.end(block); ++row) {
      double total = 0;
      for_each_value(points, row, [&](std::size_t j, double value) {
        total += scales_[j] * std::abs(value - origin_[j]);
      });
      extent = std::max(extent, total);
    }
    extents[block] = extent;
  });
  return *std::max_element(extents.begin(), extents.end());
}

void Stretch::spare_small_values(const DataView& points, Team& team) {
  const Blocks blocks{points.rows(), rows_per_task(4 * points.cols())};
  std::vector<std::optional<double>> small(points.cols());
  for (std::size_t block = 0; block < blocks.number(); ++block, team.poll()) {
    for (std::size_t row = blocks.begin(block); row < blocks.end(block); ++row) {
      for_each_value(points, row, [&](std::size_t j, double value) {
        if (std::abs(value - origin_[j]) <= 2 * std::abs(value)) return;
        // A lone one, such as a 0 that marks a missing time, has no neighbour that its digits tell it from.
        // Rows that share it differ in other columns, which only a diagonal map keeps apart from this one.
        if (small[j] && (small[j] != value || !is_diagonal())) origin_[j] = 0;
        small[j] = value;
      });
    }
  }
}

Stretch::Gap Stretch::gap_between(const double* a, const double* b) const {
  constexpr double kNoiseShare = 0x1p-48;  // of a value
  double gap = 0;
  double length = 0;
  bool is_noise = true;
  for (std::size_t j = 0; j < scales_.size(); ++j) {
    const double difference = std::abs(a[j] - b[j]);
    gap += scales_[j] * difference;
    // A diagonal map rounds equal values alike.
    if (difference > 0 || !is_diagonal()) length += scales_[j] * std::abs(a[j] - origin_[j]);
    // Whole numbers, such as times in microseconds, are exact to their last bit.
    is_noise = is_noise && (scales_[j] == 0 || difference <= std::min(kNoiseShare * std::abs(a[j]), 0.5));
  }
  return is_noise ? Gap::noise : gap < kLeastShare * length ? Gap::blurred : Gap::clear;
}

// Each row's place along an arbitrary direction, and its number, in rising order.
std::vector<std::pair<double, std::size_t>> Stretch::line_up(const DataView& points, Team& team) const {
  std::vector<double> direction = scales_;
  for (std::size_t j = 0; j < direction.size(); ++j) direction[j] *= std::log(static_cast<double>(j) + 1.5);
  std::vector<std::pair<double, std::size_t>> order(points.rows());
  team.for_blocks(
      {order.size(), rows_per_task(4 * points.cols())}, [&](std::size_t begin, std::size_t end, std::size_t) {
        for (std::size_t row = begin; row < end; ++row) {
          double place = 0;
          for_each_value(points, row,
                         [&](std::size_t j, double value) { place += direction[j] * (value - origin_[j]); });
          order[row] = {place, row};
        }
      });
  points.visit([&](const auto& view) {
    std::sort(order.begin(), order.end(), [&](const auto& a, const auto& b) {
      if (a.first != b.first) return a.first < b.first;
      std::size_t j = 0;  // A fill value swamps the other columns' part in a place.
      while (j + 1 < view.cols && view(a.second, j) == view(b.second, j)) ++j;
      return view(a.second, j) < view(b.second, j);
    });
  });
  return order;
}

// Rows that nearly coincide follow each other in line. A few of them prove nothing: a subtraction of rounded
// numbers leaves several versions of one result.
bool Stretch::blurs_neighbors(const DataView& points, double extent, Team& team) const {
  constexpr std::size_t kEnoughDistinct = 10;
  const std::size_t enough_rows = 3 + points.rows() / 32;
  const auto order = line_up(points, team);
  const double reach = kLeastShare * extent * std::log(static_cast<double>(points.cols()) + 1);
  const auto follows_closely = [&](std::size_t i) {
    return i > 0 && i < order.size() && order[i].first - order[i - 1].first <= reach;
  };
  std::vector<double> first(points.cols()), previous = first, row = first;
  struct Group {
    std::size_t rows = 1, distinct = 1;
    bool is_blurred = false;
  } group;
  for (std::size_t i = 0; i < order.size(); ++i, previous.swap(row)) {
    if (i % 64 == 0) team.poll();
    if (!follows_closely(i) && !follows_closely(i + 1)) continue;
    copy_rows(points, order[i].second, order[i].second + 1, row.data());
    const Gap gap = follows_closely(i) ? gap_between(first.data(), row.data()) : Gap::clear;
    if (gap == Gap::clear) {
      first = row;
      group = {};
      continue;
    }
    group = {group.rows + 1, group.distinct + (row != previous ? 1 : 0),
             group.is_blurred || gap == Gap::blurred};
    if (group.is_blurred && (group.distinct >= kEnoughDistinct || group.rows >= enough_rows)) return true;
  }
  return false;
}

// Returns a bound on the sum of the scaled differences at distance 1, if the matrix is positive definite.
std::optional<double> Stretch::factorise(Team& team) {
  const std::size_t cols = scales_.size();
  std::vector<double>& form = formula_.values;
  for (std::size_t i = 0; i < cols; ++i) {
    for (std::size_t j = 0; j < i; ++j)
      form[i * cols + j] = form[j * cols + i] = (form[i * cols + j] + form[j * cols + i]) / 2;
    team.poll();
  }
  Matrix<double> factor(cols, cols);
  if (!factor_precision(form.data(), cols, factor.row(0), team)) return std::nullopt;
  panels_.assign(round_up(cols, kPanelRows) * cols, 0.0);
  for (std::size_t j = 0; j < cols; ++j) {
    for (std::size_t k = j; k < cols; ++k)
      panels_[(k / kPanelRows * cols + j) * kPanelRows + k % kPanelRows] = factor(j, k);
  }
  Matrix<double> covariance(cols, cols);
  covariance_of(factor.row(0), cols, covariance.row(0), team);
  double gain = 0;
  for (std::size_t j = 0; j < cols; ++j) gain += scales_[j] * std::sqrt(covariance(j, j));
  return gain;
}

template <class T>
DataView Stretch::apply(const DataView& points, Buffer<T>& storage, Team& team) const {
  const std::size_t cols = scales_.size();
  storage.resize(points.rows() * cols);
  const Blocks blocks{points.rows(), std::clamp<std::size_t>(rows_per_task(cols), 1, 128)};
  PerWorker<Buffer<double>> moved(team.size());
  team.for_blocks(blocks, [&](std::size_t begin, std::size_t end, std::size_t worker) {
    const std::size_t count = end - begin;
    moved[worker].resize(count * cols);
    double* rows = moved[worker].data();
    T* out = storage.data() + begin * cols;
    copy_rows(points, begin, end, rows);
    for (std::size_t at = 0; at < count * cols; at += cols) {
      for (std::size_t j = 0; j < cols; ++j) {
        rows[at + j] -= origin_[j];
        out[at + j] = static_cast<T>(scales_[j] * rows[at + j]);
      }
    }
    if (!is_diagonal()) dots_with_panels({rows, count, cols}, panels_.data(), cols, out, cols, team);
  });
  return MatrixView<T>{storage.data(), points.rows(), cols};
}

template DataView Stretch::apply(const DataView&, Buffer<float>&, Team&) const;
template DataView Stretch::apply(const DataView&, Buffer<double>&, Team&) const;

bool Stretch::is_within(const DataView& from, std::size_t i, const DataView& to, std::size_t j,
                        double radius) const {
  thread_local RowPair pair;
  pair.read(from, i, to, j);
  const std::size_t cols = pair.size();
  double* gaps = pair.a();
  for (std::size_t k = 0; k < cols; ++k) gaps[k] -= pair.b()[k];
  const double* values = formula_.values.data();
  double total = 0;
  for (std::size_t k = 0; k < cols; ++k) {
    if (!is_diagonal()) {
      total += std::inner_product(gaps, gaps + cols, values + k * cols, 0.0) * gaps[k];
    } else if (formula_.kind == Formula::Kind::variances) {
      total += gaps[k] * gaps[k] / values[k];
    } else if (values[k] != 0) {
      total += values[k] * power_of(std::abs(gaps[k]), p_);
    }
  }
  return total <= power_of(radius, p_);
}

Unstretched::Unstretched(const Space& space, Team& team) : given_(space) {
  std::optional<Stretch> stretch = Stretch::of(space, team);
  if (!stretch) return;
  stretch->spare_small_values(space.points(), team);
  const double extent = stretch->extent(space.points(), team);
  if (!(extent < kLargestValue)) return;
  // The formula is measured on all pairs, and a hierarchy keeps them.
  constexpr std::size_t kMostRowsForFormula = 20'000;
  if (space.points().rows() <= kMostRowsForFormula && stretch->blurs_neighbors(space.points(), extent, team))
    return;
  mapped_.emplace(stretch->apply(space.points(), storage_, team), stretch->metric(), team);
}

}  // namespace covey
