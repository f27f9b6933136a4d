// Points under a metric.
//
// Most metrics are a norm in disguise. Cosine distance is half the squared chord between unit rows, and a
// great-circle distance rises with the chord between 3-D unit vectors. Trees and kernels therefore see only
// *coordinates* and a norm, and compare *reduced* distances, which `distance_from` turns into the metric's.
// The other built-in metrics have kernels of their own (simd/measure_lanes.hpp), and need no reducing.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "core/buffer.hpp"
#include "core/team.hpp"
#include "covey/metric.hpp"
#include "covey/views.hpp"
#include "simd/gauge.hpp"
#include "simd/norm.hpp"

namespace covey {

using simd::Norm;

/// `base` to a power above 0, by multiplication when that is a small whole number.
double power_of(double base, double p);

/// The reduced length of the vector whose value in column j is `difference(j)`. It never falls when the
/// magnitude of a value rises (under Norm::lp, by no more than rounding), so gaps between boxes give bounds.
template <class Difference>
double reduced_length(Norm norm, double p, std::size_t cols, const Difference& difference) {
  double total = 0;
  if (norm == Norm::l2) {
    for (std::size_t j = 0; j < cols; ++j) {
      const double value = difference(j);
      total += value * value;
    }
  } else if (norm == Norm::l1) {
    for (std::size_t j = 0; j < cols; ++j) total += std::abs(difference(j));
  } else {
    for (std::size_t j = 0; j < cols; ++j) total = std::max<double>(total, std::abs(difference(j)));
    if (norm == Norm::linf || total == 0) return total;
    double powers = 0;  // of shares of the greatest magnitude, which neither overflow nor all underflow
    for (std::size_t j = 0; j < cols; ++j) powers += power_of(std::abs(difference(j)) / total, p);
    total *= std::pow(powers, 1 / p);
  }
  return total;
}

/// A bound on the relative error of a distance summed over `cols` columns in T, and of rounding a radius to
/// T.
template <class T>
double summing_error(std::size_t cols) {
  return (static_cast<double>(cols) + 8) * (sizeof(T) == 4 ? 0x1p-24 : 0x1p-52);
}

/// `execution`, held to one thread if the metric needs that.
Execution execution_for(const Metric& metric, Execution execution);

/// A checked metric, with Minkowski powers 1, 2 and infinity under their own names.
class Geometry {
 public:
  explicit Geometry(Metric metric);

  const Metric& metric() const { return metric_; }
  /// Correlation counts as cosine, on rows that are centred.
  MetricKind kind() const { return is_centered() ? MetricKind::cosine : metric_.kind; }
  bool is_centered() const { return metric_.kind == MetricKind::correlation; }
  bool is_boolean() const { return kind() >= MetricKind::jaccard; }
  bool is_on_globe() const { return kind() == MetricKind::haversine || kind() == MetricKind::geo; }
  /// Whether coordinates are unit vectors made from the rows, rather than the rows themselves.
  bool has_unit_coordinates() const { return is_on_globe() || kind() == MetricKind::cosine; }
  bool has_norm() const { return kind() < MetricKind::precomputed; }
  /// False for precomputed and custom distances.
  bool is_built_in() const { return kind() != MetricKind::precomputed && kind() != MetricKind::custom; }

  /// What the kernels compute, for a built-in metric on `dims` coordinates.
  simd::Gauge gauge(std::size_t dims) const;
  Norm norm() const;
  /// For work that adds or ranks distances: refuses a Minkowski power so small that they could overflow.
  void require_finite_distances(std::size_t cols) const;
  double p() const { return metric_.p; }
  double distance_from(double reduced) const;
  double reduced_from(double distance) const;

  /// The reduced distance between two rows of coordinates.
  template <class A, class B>
  double reduced(const A* a, const B* b, std::size_t dims) const {
    return reduced_length(norm(), p(), dims, [&](std::size_t j) {
      return static_cast<double>(a[j]) - static_cast<double>(b[j]);
    });
  }

 private:
  Metric metric_;
};

/// A view of the points, checked for a metric.
class Space : public Geometry {
 public:
  /// Refuses bad values, zero rows under cosine, places off the globe and negative precomputed distances.
  /// Precomputed distances may have any shape here: see `require_square`.
  Space(const DataView& points, const Metric& metric, Team& team);

  void require_square() const;

  const DataView& points() const { return points_; }
  std::size_t rows() const { return points_.rows(); }

  /// True for dense rows under a norm.
  bool has_coordinates() const { return has_norm() && !points_.is_sparse(); }
  /// True for dense rows under any metric that a tree's boxes can bound.
  bool fits_a_tree() const {
    return is_built_in() && kind() != MetricKind::nan_euclidean && !points_.is_sparse();
  }
  std::size_t dims() const { return is_on_globe() ? 3 : points_.cols(); }

  /// Writes the coordinates of some rows in C order.
  void write_coordinates(RowRange range, double* out) const;

  /// Every row's coordinates: the points themselves, or unit vectors or truth values that it rounds to T
  /// and puts in `storage`.
  template <class T>
  DataView coordinates(Buffer<T>& storage, Team& team) const;

  /// The reference decision: whether row `i` is within `radius` of row `j` of `other`, by the metric's
  /// textbook formula in float64. It needs `has_norm()`; either side may be sparse.
  bool is_within(std::size_t i, const Space& other, std::size_t j, double radius) const;

 private:
  DataView points_;
};

}  // namespace covey
