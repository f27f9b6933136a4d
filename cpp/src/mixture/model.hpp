// The shapes of a mixture's parameters, and the conversions between covariances, precisions and factors.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/team.hpp"
#include "covey/mixture.hpp"

namespace covey {

/// Covariances, precisions and factors are each `count` runs of `size` values.
struct CovarianceShape {
  CovarianceShape(CovarianceType type, std::size_t components, std::size_t columns);
  explicit CovarianceShape(const MixtureView& model)
      : CovarianceShape(model.covariance_type, model.means.rows(), model.means.cols()) {}

  std::size_t values() const { return count * size; }

  bool has_matrices;
  std::size_t cols;
  std::size_t count;
  std::size_t size;
};

/// Sets the factors from the covariances. With `may_jitter`, a covariance that rounding has made singular is
/// nudged; without, it is refused.
void factor_covariances(Mixture& model, bool may_jitter, Team& team);

/// Checks the caller's `precisions_init`, and returns its factors.
std::vector<double> factor_precisions(Span<double> precisions, const CovarianceShape& shape, Team& team);

std::vector<double> precisions_of(const Mixture& model, Team& team);
std::vector<double> covariances_of(const Mixture& model, Team& team);

/// Checks a mixture that comes from the caller. If its factors are not upper triangular, returns others that
/// are.
std::optional<std::vector<double>> check_mixture(const MixtureView& model, std::size_t cols, Team& team);

}  // namespace covey
