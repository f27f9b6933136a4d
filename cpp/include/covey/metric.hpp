// How far apart two rows are, for the algorithms that let the caller choose.
#pragma once

#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

namespace covey {

/// The mean radius of the Earth in metres, which `MetricKind::geo` takes for a sphere.
constexpr double kEarthRadius = 6371008.8;

/// With d for the differences between two rows.
enum class MetricKind {
  euclidean,    ///< the root of the sum of d²
  sqeuclidean,  ///< the sum of d²
  manhattan,    ///< the sum of |d|
  chebyshev,    ///< the greatest |d|
  minkowski,    ///< with the power `Metric::p`
  cosine,       ///< one minus the cosine of the angle; a zero row is refused
  haversine,    ///< rows are latitude and longitude in radians, and distances are radians
  geo,          ///< rows are latitude and longitude in degrees, and distances are metres
  precomputed,  ///< the points are a matrix of distances; what a sparse one leaves out is infinitely far
  custom,       ///< `Metric::between` or `Metric::distances` computes them

  // The rest are SciPy's and scikit-learn's of the same names, for dense rows.
  correlation,    ///< the cosine distance between rows less their means; a constant row is refused
  canberra,       ///< the sum of |a − b| / (|a| + |b|)
  braycurtis,     ///< the sum of |a − b| over the sum of |a + b|
  hamming,        ///< the share of the columns that differ
  nan_euclidean,  ///< skips the columns in which either row has a NaN

  jaccard,         ///< SciPy's boolean metric, to which a value is true unless it is zero
  dice,            ///< likewise
  rogerstanimoto,  ///< likewise
  russellrao,      ///< likewise
  sokalsneath,     ///< likewise
  yule,            ///< likewise
};

/// The rows from `begin` up to, but not including, `end`.
struct RowRange {
  std::size_t begin = 0;  ///< the first row
  std::size_t end = 0;    ///< one past the last

  /// The number of rows.
  std::size_t size() const { return end - begin; }
};

/// What a custom metric computes from the differences d between two rows, if it is one of these.
struct Formula {
  /// The formulas that the core computes itself.
  enum class Kind {
    none,                ///< the metric is none of these
    weights,             ///< the p-th root of the sum of `values[j]` |d[j]|^p
    variances,           ///< the root of the sum of d[j]^2 / `values[j]`
    inverse_covariance,  ///< the root of d' V d, where `values` holds the square matrix V
  };

  Kind kind = Kind::none;      ///< which of them
  std::vector<double> values;  ///< one for each column, or V in C order
};

/// A MetricKind converts to it.
struct Metric {
  /// Writes the distance from each row in `from` to each row in `to`, in C order. It must be symmetric.
  using Distances = std::function<void(RowRange from, RowRange to, double* out)>;
  /// The distance between two dense rows. It must be symmetric, and 0 from a row to itself.
  using Between = std::function<double(const double* a, const double* b, std::size_t cols)>;

  /// Euclidean; a built-in metric, with its power if it is Minkowski's; or a custom one.
  Metric() = default;
  Metric(MetricKind metric_kind, double power = 2) : kind(metric_kind), p(power) {}
  explicit Metric(Distances block_function)
      : kind(MetricKind::custom), distances(std::move(block_function)) {}
  explicit Metric(Between pair_function) : kind(MetricKind::custom), between(std::move(pair_function)) {}

  MetricKind kind = MetricKind::euclidean;  ///< which metric
  /// Minkowski's power: above 0, and possibly infinite.
  double p = 2;
  Distances distances;  ///< for a custom metric
  Between between;      ///< for a custom metric, in place of `distances`
  /// A promise that lets DBSCAN skip most calls of `between`. If it is broken, neighbours may be missed.
  bool obeys_triangle_inequality = false;
  /// Whether several threads may call the function at once. If not, the whole job runs on the calling thread.
  bool is_thread_safe = false;
  /// Whether the function copes with missing values, so that the points need no check.
  bool accepts_nan = false;
  /// Optional. With it, a norm's methods run on mapped rows where they can, and nothing is called.
  Formula formula;
};

}  // namespace covey
