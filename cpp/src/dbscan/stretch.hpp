// Custom metrics that are a norm after a linear map: weighted Minkowski, standardised Euclidean, Mahalanobis.
//
// A tree searches the mapped rows, and the metric's own formula settles the pairs that rounding leaves in
// doubt.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/buffer.hpp"
#include "dbscan/shell.hpp"

namespace covey::density {

class Stretch {
 public:
  /// Empty unless the metric has a `Formula` whose map rounds these rows by much less than `eps`.
  static std::optional<Stretch> of(const Space& space, double eps, Team& team);

  /// For the mapped rows of the space, and of any queries.
  const Shell& shell() const { return shell_; }

  DataView apply(const DataView& points, Buffer<double>& storage, Team& team) const;

  /// The reference decision, for row `i` of `from` and row `j` of the dense `to`.
  bool is_within(const DataView& from, std::size_t i, const DataView& to, std::size_t j) const;

 private:
  Stretch() = default;
  bool is_diagonal() const { return formula_.kind != Formula::Kind::inverse_covariance; }
  std::optional<double> factorise();

  Formula formula_;
  double p_ = 2;
  double limit_ = 0;            // eps to the power p
  std::vector<double> scales_;  // the length of a unit step along each column
  Matrix<double> factor_;       // Cholesky's lower triangle, unless the map is diagonal
  Shell shell_{};
};

}  // namespace covey::density
