// Custom metrics that are a norm after a linear map: weighted Minkowski, standardised Euclidean, Mahalanobis.
//
// The methods for that norm run on the mapped rows. Where a decision must be exact, the metric's own formula
// settles the pairs that rounding leaves in doubt.
#pragma once

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "core/buffer.hpp"
#include "search/space.hpp"

namespace covey {

class Stretch {
 public:
  /// Empty unless the metric has a `Formula` whose map is well conditioned.
  static std::optional<Stretch> of(const Space& space, Team& team);

  /// The metric between mapped rows.
  Metric metric() const { return {MetricKind::minkowski, p_}; }

  /// The share of a distance by which the map and the formula may disagree.
  double error() const { return error_; }
  /// A bound on the length of any mapped row of `points`. Mapping loses a few roundings of it.
  double extent(const DataView& points, Team& team) const;

  /// Moves the origin to 0 in each column where subtracting it would round away the digits between small
  /// values.
  void spare_small_values(const DataView& points, Team& team);
  /// Whether some rows are so close together, and so far from the origin, that mapping spoils their
  /// distance. It takes their `extent`.
  bool blurs_neighbors(const DataView& points, double extent, Team& team) const;

  template <class T>
  DataView apply(const DataView& points, Buffer<T>& storage, Team& team) const;

  /// The reference decision, for row `i` of `from` and row `j` of the dense `to`.
  bool is_within(const DataView& from, std::size_t i, const DataView& to, std::size_t j, double radius) const;

 private:
  /// How two rows stand to each other. `noise` is what earlier arithmetic leaves between equal values.
  enum class Gap { noise, blurred, clear };

  Stretch() = default;
  bool is_diagonal() const { return formula_.kind != Formula::Kind::inverse_covariance; }
  Gap gap_between(const double* a, const double* b) const;
  std::vector<std::pair<double, std::size_t>> line_up(const DataView& points, Team& team) const;
  std::optional<double> factorise(Team& team);

  Formula formula_;
  double p_ = 2;
  double error_ = 0;
  std::vector<double> origin_;  // amid the rows, so that an offset costs no digits
  std::vector<double> scales_;  // the length of a unit step along each column
  Buffer<double> panels_;       // the columns of the Cholesky factor, unless the map is diagonal
};

/// A space for work that needs distances only to within rounding: that of the mapped rows if the metric is a
/// stretch that keeps their digits, and otherwise the given one, which must outlive it.
class Unstretched {
 public:
  Unstretched(const Space& space, Team& team);
  Unstretched(const Unstretched&) = delete;
  Unstretched& operator=(const Unstretched&) = delete;

  const Space& space() const { return mapped_ ? *mapped_ : given_; }

 private:
  const Space& given_;
  Buffer<double> storage_;
  std::optional<Space> mapped_;
};

}  // namespace covey
