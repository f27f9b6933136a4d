#include "dbscan/stretch.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "search/row_pairs.hpp"

namespace covey::density {
namespace {

// Within these, no power in a formula overflows or underflows near the radius.
bool is_moderate(double value) { return value > 1e-30 && value < 1e30; }
constexpr double kGreatestPower = 4;

// Mapped rows are float64, which leaves no room for a tree of wider float32 rows. The other limit keeps
// factorising quick.
std::size_t most_columns(const DataView& points) { return points.is_float32() ? 8 : 256; }

// The greatest sum of a row's scaled magnitudes.
double extent_of(const DataView& points, const std::vector<double>& scales, Team& team) {
  const Blocks blocks{points.rows(), rows_per_task(4 * points.cols())};
  std::vector<double> extents(blocks.number());
  team.for_each(blocks.number(), [&](std::size_t block, std::size_t) {
    double extent = 0;
    for (std::size_t row = blocks.begin(block); row < blocks.end(block); ++row) {
      double total = 0;
      for_each_value(points, row, [&](std::size_t j, double value) { total += scales[j] * std::abs(value); });
      extent = std::max(extent, total);
    }
    extents[block] = extent;
  });
  return *std::max_element(extents.begin(), extents.end());
}

}  // namespace

std::optional<Stretch> Stretch::of(const Space& space, double eps, Team& team) {
  const DataView& points = space.points();
  const std::size_t cols = points.cols();
  const Formula& formula = space.metric().formula;
  if (space.kind() != MetricKind::custom || formula.kind == Formula::Kind::none || points.is_sparse() ||
      cols > most_columns(points) || !is_moderate(eps)) {
    return std::nullopt;
  }
  Stretch stretch;
  stretch.formula_ = formula;
  const bool is_weighted = formula.kind == Formula::Kind::weights;
  const double p = stretch.p_ = is_weighted ? space.p() : 2;
  if (formula.values.size() != (stretch.is_diagonal() ? cols : cols * cols) ||
      !(p >= 1 && p <= kGreatestPower))
    return std::nullopt;
  stretch.limit_ = power_of(eps, p);
  for (std::size_t j = 0; j < cols; ++j) {
    const double value = formula.values[stretch.is_diagonal() ? j : j * cols + j];
    stretch.scales_.push_back(std::pow(value, formula.kind == Formula::Kind::variances ? -0.5 : 1 / p));
    if (!(value > 0 && is_moderate(stretch.scales_[j])) && !(is_weighted && value == 0)) return std::nullopt;
  }
  const std::optional<double> gain = stretch.is_diagonal() ? static_cast<double>(cols) : stretch.factorise();
  if (!gain) return std::nullopt;
  // The factor and the formula each lose a share of the squared sum of the scaled differences, which is at
  // most `gain` times the distance. Mapping loses a share of each row's own scaled sum.
  const double error = summing_error<double>(cols);
  const double share = 8 * error * *gain * *gain + 1e-13;
  const double amount = 4 * error * extent_of(points, stretch.scales_, team);
  if (!(share < 1e-2 && amount < 1e-2 * eps)) return std::nullopt;
  stretch.shell_ = Shell::around(Geometry({MetricKind::minkowski, p}), cols, eps).widened(share, amount);
  return stretch;
}

// Returns a bound on the sum of the scaled differences at distance 1, if the matrix is positive definite.
std::optional<double> Stretch::factorise() {
  const std::size_t cols = scales_.size();
  std::vector<double>& form = formula_.values;
  factor_ = Matrix<double>(cols, cols);
  Matrix<double> inverse(cols, cols);  // of the factor, transposed
  for (std::size_t i = 0; i < cols; ++i) {
    const double* row = factor_.row(i);
    for (std::size_t j = 0; j <= i; ++j) {
      form[i * cols + j] = form[j * cols + i] = (form[i * cols + j] + form[j * cols + i]) / 2;
      const double rest = form[i * cols + j] - std::inner_product(row, row + j, factor_.row(j), 0.0);
      if (j == i && !(rest > 0)) return std::nullopt;
      factor_(i, j) = j == i ? std::sqrt(rest) : rest / factor_(j, j);
    }
    for (std::size_t j = 0; j <= i; ++j)
      inverse(j, i) =
          ((j == i ? 1 : 0) - std::inner_product(row + j, row + i, inverse.row(j) + j, 0.0)) / row[i];
  }
  double gain = 0;
  for (std::size_t j = 0; j < cols; ++j) {
    const double* row = inverse.row(j);
    gain += scales_[j] * std::sqrt(std::inner_product(row + j, row + cols, row + j, 0.0));
  }
  return gain;
}

DataView Stretch::apply(const DataView& points, Buffer<double>& storage, Team& team) const {
  const std::size_t cols = scales_.size();
  storage.resize(points.rows() * cols);
  team.for_blocks({points.rows(), rows_per_task(cols * cols)},
                  [&](std::size_t begin, std::size_t end, std::size_t) {
                    for (std::size_t row = begin; row < end; ++row) {
                      double* out = storage.data() + row * cols;
                      std::fill_n(out, cols, 0.0);
                      for_each_value(points, row, [&](std::size_t j, double value) {
                        if (is_diagonal()) {
                          out[j] = scales_[j] * value;
                        } else {
                          for (std::size_t k = 0; k <= j; ++k) out[k] += factor_(j, k) * value;
                        }
                      });
                    }
                  });
  return MatrixView<double>{storage.data(), points.rows(), cols};
}

bool Stretch::is_within(const DataView& from, std::size_t i, const DataView& to, std::size_t j) const {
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
  return total <= limit_;
}

}  // namespace covey::density
