#include "mixture/model.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>

#include "core/checks.hpp"
#include "core/floats.hpp"
#include "core/polling.hpp"
#include "search/cholesky.hpp"

namespace covey {
namespace {

constexpr std::size_t kNone = std::numeric_limits<std::size_t>::max();

// Runs `works(offset)` for each covariance, and returns the number of the first for which it is false.
template <class Body>
std::size_t first_failure(const CovarianceShape& shape, Team& team, const Body& works) {
  std::vector<char> failed(shape.count);
  const std::size_t cost = shape.has_matrices ? shape.size * (shape.cols / 8 + 16) + 500 : 16 * shape.size;
  team.for_blocks({shape.count, rows_per_task(cost)}, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t c = begin; c < end; ++c) failed[c] = works(c * shape.size) ? 0 : 1;
  });
  const auto found = std::find(failed.begin(), failed.end(), 1);
  return found == failed.end() ? kNone : static_cast<std::size_t>(found - failed.begin());
}

bool is_positive(double value) { return value > 0 && value <= std::numeric_limits<double>::max(); }
bool is_invertible(double value) { return value > 0 && std::isnormal(value); }

// Writes `convert` of each value. Returns whether the values and their reciprocals are all positive and
// finite.
template <class Convert>
bool convert_positive(const double* values, std::size_t count, double* out, const Convert& convert) {
  std::transform(values, values + count, out, convert);
  return std::all_of(values, values + count, is_invertible);
}

// As loosely as an inverse computed in float32 is.
bool is_symmetric(const double* matrix, std::size_t cols) {
  for (std::size_t i = 0; i < cols; ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      if (matrix[i * cols + j] == matrix[j * cols + i]) continue;
      const double scale = std::sqrt(matrix[i * cols + i]) * std::sqrt(matrix[j * cols + j]);
      if (!(std::abs(matrix[i * cols + j] - matrix[j * cols + i]) <= 1e-5 * scale)) return false;
    }
  }
  return true;
}

bool is_upper_factor(const double* matrix, std::size_t cols) {
  // Integer arithmetic on the values' bits vectorises on any processor.
  const auto magnitude = [](double value) { return bit_cast<std::uint64_t>(value) << 1 >> 1; };
  const std::uint64_t largest = magnitude(std::numeric_limits<double>::max());
  std::uint64_t faults = 0;
  for (std::size_t i = 0; i < cols; ++i, matrix += cols) {
    for (std::size_t j = 0; j < i; ++j) faults |= magnitude(matrix[j]);
    for (std::size_t j = i; j < cols; ++j) faults |= (largest - magnitude(matrix[j])) >> 63;
    faults |= matrix[i] > 0 ? 0 : 1;
  }
  return faults == 0;
}

}  // namespace

MixtureView::MixtureView(const Mixture& model)
    : covariance_type(model.covariance_type),
      weights(model.weights),
      means(model.means),
      precisions_cholesky(model.precisions_cholesky) {
  require(model.means.values.size() == model.means.rows * model.means.cols,
          "The mixture's means do not have as many values as their shape says.");
}

CovarianceShape::CovarianceShape(CovarianceType type, std::size_t components, std::size_t columns)
    : has_matrices(type == CovarianceType::full || type == CovarianceType::tied),
      cols(columns),
      count(type == CovarianceType::tied ? 1 : components),
      size(has_matrices                   ? cols * cols
           : type == CovarianceType::diag ? cols
                                          : 1) {}

void factor_covariances(Mixture& model, bool may_jitter, Team& team) {
  const CovarianceShape shape(model);
  grow_polling(model.precisions_cholesky, shape.values(), 0.0, team);
  const std::size_t singular = first_failure(shape, team, [&](std::size_t at) {
    double* covariance = model.covariances.data() + at;
    double* factor = model.precisions_cholesky.data() + at;
    if (!shape.has_matrices)
      return convert_positive(covariance, shape.size, factor,
                              [](double value) { return 1 / std::sqrt(value); });
    return may_jitter ? factor_with_jitter(covariance, shape.cols, factor, team)
                      : factor_covariance(covariance, shape.cols, factor, team);
  });
  if (singular == kNone) return;
  refuse("Fitting the mixture model failed: ",
         model.covariance_type == CovarianceType::tied ? "every component"
                                                       : "component " + std::to_string(singular),
         " has an ill-defined empirical covariance, which is singular (too few distinct rows, or constant or "
         "collinear columns). Increase reg_covar or decrease n_components.");
}

std::vector<double> factor_precisions(Span<double> precisions, const CovarianceShape& shape, Team& team) {
  require(precisions.size() == shape.values(), "precisions_init has ", precisions.size(),
          " values, but should have ", shape.values(), ".");
  std::vector<double> factors = result_vector<double>(shape.values(), team);
  const std::size_t bad = first_failure(shape, team, [&](std::size_t at) {
    const double* given = precisions.data() + at;
    if (!shape.has_matrices)
      return convert_positive(given, shape.size, &factors[at], [](double value) { return std::sqrt(value); });
    return is_symmetric(given, shape.cols) && factor_precision(given, shape.cols, &factors[at], team);
  });
  require(bad == kNone, "In precisions_init, precision ", bad, " should be ",
          shape.has_matrices ? "symmetric, positive-definite" : "positive", " and finite.");
  return factors;
}

std::vector<double> precisions_of(const Mixture& model, Team& team) {
  const CovarianceShape shape(model);
  std::vector<double> precisions = result_vector<double>(shape.values(), team);
  first_failure(shape, team, [&](std::size_t at) {
    const double* factor = &model.precisions_cholesky[at];
    if (!shape.has_matrices)
      return convert_positive(factor, shape.size, &precisions[at],
                              [](double value) { return value * value; });
    precision_of(factor, shape.cols, true, &precisions[at], team);
    return true;
  });
  return precisions;
}

std::vector<double> covariances_of(const Mixture& model, Team& team) {
  const CovarianceShape shape(model);
  std::vector<double> covariances = result_vector<double>(shape.values(), team);
  first_failure(shape, team, [&](std::size_t at) {
    const double* factor = &model.precisions_cholesky[at];
    if (!shape.has_matrices)
      return convert_positive(factor, shape.size, &covariances[at],
                              [](double value) { return 1 / value / value; });
    covariance_of(factor, shape.cols, &covariances[at], team);
    return true;
  });
  return covariances;
}

std::optional<std::vector<double>> check_mixture(const MixtureView& model, std::size_t cols, Team& team) {
  const CovarianceShape shape(model);
  const Span<double> weights = model.weights;
  const Span<double> factors = model.precisions_cholesky;
  require(weights.size() == model.means.rows() && factors.size() == shape.values(),
          "The mixture's weights, means and precisions_cholesky have shapes that do not match each other or "
          "its covariance_type.");
  check_matrix(model.means, "The mixture's means");
  require(shape.cols == cols, "X has ", cols, " features, but the mixture has ", shape.cols, ".");
  require(std::all_of(weights.begin(), weights.end(), [](double w) { return w == 0 || is_positive(w); }) &&
              std::any_of(weights.begin(), weights.end(), is_positive),
          "The mixture's weights must be finite, not negative and not all zero.");
  if (!shape.has_matrices) {
    require(std::all_of(factors.begin(), factors.end(), is_positive),
            "The mixture's precisions_cholesky must be positive and finite.");
    return std::nullopt;
  }
  bool are_upper = true;
  for (std::size_t at = 0; at < factors.size(); at += shape.size)
    are_upper &= is_upper_factor(&factors[at], cols);
  if (are_upper) return std::nullopt;

  // A mixture put together by hand often has lower triangular factors.
  std::vector<double> upper(factors.size());
  const std::size_t bad = first_failure(shape, team, [&](std::size_t at) {
    std::vector<double> precision(shape.size);
    precision_of(&factors[at], cols, false, precision.data(), team);
    return factor_precision(precision.data(), cols, &upper[at], team);
  });
  require(bad == kNone, "In the mixture's precisions_cholesky, factor ", bad, " is singular or not finite.");
  return upper;
}

}  // namespace covey
