#include "search/space.hpp"

#include <array>
#include <numeric>
#include <utility>

#include "core/checks.hpp"
#include "core/floats.hpp"
#include "core/rows.hpp"
#include "search/row_pairs.hpp"

namespace covey {
namespace {

constexpr double kPi = 3.14159265358979323846;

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

void Geometry::require_finite_distances(std::size_t cols) const {
  require(norm() != Norm::lp || std::pow(static_cast<double>(cols), 1 / p()) <= kLargestValue,
          "Minkowski distances over ", cols, " columns overflow with p=", p(), ": raise p.");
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
