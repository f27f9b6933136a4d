#include "search/space.hpp"

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <limits>
#include <numeric>
#include <type_traits>
#include <utility>

#include "core/atomics.hpp"
#include "core/checks.hpp"
#include "core/rows.hpp"
#include "covey/errors.hpp"
#include "search/directions.hpp"
#include "search/row_pairs.hpp"

namespace covey {
namespace {

constexpr double kPi = 3.14159265358979323846;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

double radians_per_unit(MetricKind kind) { return kind == MetricKind::geo ? kPi / 180 : 1; }
double globe_radius(MetricKind kind) { return kind == MetricKind::geo ? kEarthRadius : 1; }

std::array<double, 3> unit_vector(const double* place, double unit) {
  const double latitude = place[0] * unit;
  const double longitude = place[1] * unit;
  return {std::cos(latitude) * std::cos(longitude), std::cos(latitude) * std::sin(longitude),
          std::sin(latitude)};
}

// By the haversine formula, but for angles so far out of their usual range that it would lose digits.
double squared_chord(const double* a, const double* b, double unit) {
  if (std::max(std::abs(a[0]), std::abs(b[0])) * unit > kPi / 2 ||
      std::max(std::abs(a[1]), std::abs(b[1])) * unit > 7) {
    return squared_distance(unit_vector(a, unit).data(), unit_vector(b, unit).data(), 3);
  }
  const double north = std::sin((a[0] * unit - b[0] * unit) / 2);
  const double east = std::sin((a[1] * unit - b[1] * unit) / 2);
  return 4 * (north * north + std::cos(a[0] * unit) * std::cos(b[0] * unit) * east * east);
}

double squared_length(const double* values, std::size_t count) {
  return reduced_length(Norm::l2, 2, count, [&](std::size_t j) { return values[j]; });
}

// The squared length of a row, which is first scaled by a power of two if that, or its square, is extreme.
double tamed_squared_length(double* values, std::size_t count) {
  const double squared = squared_length(values, count);
  if (squared > 1e-100 && squared < 1e100) return squared;
  const int exponent =
      std::ilogb(reduced_length(Norm::linf, 0, count, [&](std::size_t j) { return values[j]; }));
  for (std::size_t j = 0; j < count; ++j) values[j] = std::scalbn(values[j], -exponent);
  return squared_length(values, count);
}

void subtract_mean(double* values, std::size_t count) {
  const double mean = std::reduce(values, values + count) / static_cast<double>(count);
  for (std::size_t j = 0; j < count; ++j) values[j] -= mean;
}

// The first row for which `is_bad` holds, or `rows`.
template <class IsBad>
std::size_t first_row_where(std::size_t rows, std::size_t cost, Team& team, const IsBad& is_bad) {
  std::atomic<std::size_t> first{rows};
  team.for_blocks({rows, rows_per_task(cost)}, [&](std::size_t begin, std::size_t end, std::size_t) {
    while (begin < end && !is_bad(begin)) ++begin;
    if (begin < end) lower_to(first, begin);
  });
  return first;
}

// Throws BadValue for the first stored value for which `is_bad(column, value)` holds.
template <class IsBad>
void refuse_values(const DataView& points, const char* problem, Team& team, const IsBad& is_bad) {
  const std::size_t row = first_row_where(points.rows(), points.cols(), team, [&](std::size_t i) {
    bool found = false;
    for_each_value(points, i, [&](std::size_t column, double value) { found |= is_bad(column, value); });
    return found;
  });
  if (row == points.rows()) return;
  for_each_value(points, row, [&](std::size_t column, double value) {
    if (is_bad(column, value)) throw BadValue(problem, row, column);
  });
}

bool is_zero_row(const DataView& points, std::size_t row) {
  if (!points.is_sparse() && points.visit([&](const auto& view) { return view(row, 0) != 0; })) return false;
  bool is_zero = true;
  for_each_value(points, row, [&](std::size_t, double value) { is_zero &= value == 0; });
  return is_zero;
}

bool is_constant_row(const DataView& points, std::size_t row) {
  return points.visit([&](const auto& view) {
    std::size_t j = 1;
    while (j < view.cols && view(row, j) == view(row, 0)) ++j;
    return j == view.cols;
  });
}

// A quick look at contiguous rows for a sign bit. Any other layout may have one.
bool may_be_negative(const DataView& points, Team& team) {
  if (points.is_sparse()) return true;
  return points.visit([&](const auto& view) {
    using Bits = std::conditional_t<sizeof *view.data == 4, std::int32_t, std::int64_t>;
    return !view.has_contiguous_rows() || first_row_where(view.rows, view.cols, team, [&](std::size_t i) {
                                            Bits signs = 0;
                                            for (std::size_t j = 0; j < view.cols; ++j) {
                                              Bits bits = 0;
                                              std::memcpy(&bits, view.row(i) + j, sizeof bits);
                                              signs |= bits;
                                            }
                                            return signs < 0;
                                          }) < view.rows;
  });
}

}  // namespace

double power_of(double base, double p) {
  if (p > 8 || p != static_cast<int>(p)) return std::pow(base, p);
  double product = base;
  for (int i = 1; i < static_cast<int>(p); ++i) product *= base;
  return product;
}

Execution execution_for(const Metric& metric, Execution execution) {
  if (metric.kind == MetricKind::custom && !metric.is_thread_safe) execution.threads = 1;
  return execution;
}

Geometry::Geometry(Metric metric) : metric_(std::move(metric)) {
  require(kind() != MetricKind::custom || metric_.distances || metric_.between,
          "A custom metric needs a distance function.");
  if (kind() != MetricKind::minkowski) return;
  require(p() > 0, "The 'p' parameter must be above 0. Got ", p(), " instead.");
  if (p() == 1) metric_.kind = MetricKind::manhattan;
  if (p() == 2) metric_.kind = MetricKind::euclidean;
  if (p() == kInfinity) metric_.kind = MetricKind::chebyshev;
}

Norm Geometry::norm() const {
  if (kind() == MetricKind::manhattan) return Norm::l1;
  if (kind() == MetricKind::chebyshev) return Norm::linf;
  return kind() == MetricKind::minkowski ? Norm::lp : Norm::l2;
}

simd::Gauge Geometry::gauge(std::size_t dims) const {
  // The two lists name these in the same order.
  constexpr int kShift = static_cast<int>(simd::Measure::canberra) - static_cast<int>(MetricKind::canberra);
  static_assert(static_cast<int>(MetricKind::yule) + kShift == static_cast<int>(simd::Measure::yule));
  return {
      static_cast<simd::Measure>(has_norm() ? static_cast<int>(norm()) : static_cast<int>(kind()) + kShift),
      p(), dims};
}

double Geometry::distance_from(double reduced) const {
  if (kind() == MetricKind::euclidean) return std::sqrt(reduced);
  if (kind() == MetricKind::cosine) return std::min(reduced / 2, 2.0);
  if (is_on_globe()) return 2 * globe_radius(kind()) * std::asin(std::min(std::sqrt(reduced) / 2, 1.0));
  return reduced;
}

double Geometry::reduced_from(double distance) const {
  if (kind() == MetricKind::euclidean) return distance * distance;
  if (kind() == MetricKind::cosine) return distance < 2 ? 2 * distance : kInfinity;
  if (!is_on_globe()) return distance;
  const double angle = distance / globe_radius(kind());
  const double chord = 2 * std::sin(angle / 2);
  return angle < kPi ? chord * chord : kInfinity;
}

Space::Space(const DataView& points, const Metric& metric, Team& team) : Geometry(metric), points_(points) {
  check_shape(points);
  require(points.rows() <= std::numeric_limits<std::int32_t>::max(), "X has ", points.rows(),
          " rows, but the most that can be searched is 2147483647.");
  require(!points.is_sparse() || (metric.kind <= MetricKind::custom && !metric.between),
          "This metric needs dense rows, but X is sparse: use .toarray().");
  if (kind() == MetricKind::nan_euclidean) {
    refuse_values(points, "Input X contains infinity or a value too large to square and sum", team,
                  [](std::size_t, double value) { return std::abs(value) > kLargestValue; });
  } else if (kind() != MetricKind::custom || !metric.accepts_nan) {
    check_values(points, team);
  }
  if (is_on_globe()) {
    require(points.cols() == 2 && !points.is_sparse(),
            "Distances on the globe need two dense columns, latitude then longitude, but X has ",
            points.cols(), points.is_sparse() ? " sparse ones." : ".");
  }
  if (kind() == MetricKind::geo) {
    refuse_values(points, "Input X contains a latitude beyond ±90 or a longitude outside -180 to 360 degrees",
                  team, [](std::size_t column, double value) {
                    return column == 0 ? std::abs(value) > 90 : value < -180 || value > 360;
                  });
  } else if (kind() == MetricKind::precomputed && may_be_negative(points, team)) {
    refuse_values(points, "Negative values in data passed to a precomputed metric: the first is", team,
                  [](std::size_t, double value) { return value < 0; });
  } else if (is_centered()) {
    const std::size_t row =
        first_row_where(rows(), 16, team, [&](std::size_t i) { return is_constant_row(points, i); });
    require(row == rows(), "Row ", row, " of X is constant, so it has no correlation: drop it.");
  } else if (kind() == MetricKind::cosine) {
    const std::size_t row =
        first_row_where(rows(), 16, team, [&](std::size_t i) { return is_zero_row(points, i); });
    if (row < rows()) refuse_zero_row("X", row);
  }
}

void Space::require_square() const {
  require(kind() != MetricKind::precomputed || rows() == points_.cols(),
          "A precomputed distance matrix must be square, but X has shape (", rows(), ", ", points_.cols(),
          ").");
}

void Space::write_coordinates(RowRange range, double* out) const {
  copy_rows(points_, range.begin, range.end, out);
  const std::size_t cols = points_.cols();
  if (kind() == MetricKind::cosine) {
    for (double* row = out; row != out + range.size() * cols; row += cols) {
      if (is_centered()) subtract_mean(row, cols);
      const double length = std::sqrt(tamed_squared_length(row, cols));
      for (std::size_t j = 0; j < cols; ++j) row[j] /= length;
    }
  } else if (is_boolean()) {
    std::transform(out, out + range.size() * cols, out, [](double value) { return value != 0 ? 1.0 : 0.0; });
  } else if (is_on_globe()) {
    const double unit = radians_per_unit(kind());
    for (std::size_t i = range.size(); i-- > 0;) {  // backwards, as two columns spread out into three
      std::copy_n(unit_vector(out + 2 * i, unit).begin(), 3, out + 3 * i);
    }
  }
}

template <class T>
DataView Space::coordinates(Buffer<T>& storage, Team& team) const {
  if (!has_unit_coordinates() && !is_boolean()) return points_;
  storage.resize(rows() * dims());
  PerWorker<Buffer<double>> scratch(team.size());
  team.for_blocks({rows(), rows_per_task(16 * dims())},
                  [&](std::size_t begin, std::size_t end, std::size_t worker) {
                    Buffer<double>& block = scratch[worker];
                    block.resize((end - begin) * dims());
                    write_coordinates({begin, end}, block.data());
                    std::transform(block.begin(), block.end(), storage.data() + begin * dims(),
                                   [](double value) { return static_cast<T>(value); });
                  });
  return MatrixView<T>{storage.data(), rows(), dims()};
}

bool Space::is_within(std::size_t i, const Space& other, std::size_t j, double radius) const {
  if (has_coordinates() && other.has_coordinates() && !has_unit_coordinates() && norm() != Norm::lp) {
    return points_.visit([&](const auto& a) {  // On a lattice this is asked often.
      return other.points_.visit([&](const auto& b) {
        return reduced_length(norm(), p(), a.cols, [&](std::size_t k) {
                 return double{a(i, k)} - b(j, k);
               }) <= reduced_from(radius);
      });
    });
  }
  thread_local RowPair pair;
  pair.read(points_, i, other.points_, j);
  double* a = pair.a();
  double* b = pair.b();
  const std::size_t count = pair.size();
  if (is_on_globe()) {
    return squared_chord(a, b, radians_per_unit(kind())) <= reduced_from(radius);
  }
  if (kind() == MetricKind::cosine) {
    if (is_centered()) {
      subtract_mean(a, count);
      subtract_mean(b, count);
    }
    const double lengths = std::sqrt(tamed_squared_length(a, count) * tamed_squared_length(b, count));
    double dot = 0;
    for (std::size_t k = 0; k < count; ++k) dot += a[k] * b[k];
    return std::min(1 - dot / lengths, 2.0) <= radius;
  }
  if (kind() == MetricKind::minkowski) {
    if (const double limit = power_of(radius, p()); limit > 1e-280 && limit < 1e280) {
      double powers = 0;
      for (std::size_t k = 0; k < count; ++k) powers += power_of(std::abs(a[k] - b[k]), p());
      return powers <= limit;
    }
  }
  return reduced(a, b, count) <= reduced_from(radius);
}

template DataView Space::coordinates(Buffer<float>&, Team&) const;
template DataView Space::coordinates(Buffer<double>&, Team&) const;

}  // namespace covey
