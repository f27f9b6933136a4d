// Seeded data of the kinds that break shortcuts, in each type and layout, and brute force to hold them to.
#pragma once

#include <doctest/doctest.h>

#include <cmath>
#include <cstdint>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "covey/views.hpp"

namespace hard_points {

using covey::Matrix;
using std::size_t;

struct Shape {
  size_t rows, cols, centers;
};

/// The rows are blobs of unit spread, except for what the kind's name says.
inline const std::vector<std::string> kKinds = {
    "blobs", "uniform", "sorted",    "constant column", "offset",       "outliers", "tiny",
    "huge",  "lattice", "near ties", "duplicates",      "mixed scales", "islands"};

inline double value_of(const std::string& kind, double blob, double unit, size_t row, size_t col,
                       bool single) {
  if (kind == "uniform") return unit;
  if (kind == "sorted") return static_cast<double>(row) * 0.01 + unit;
  if (kind == "constant column") return col == 1 ? 7.3 : blob;
  if (kind == "offset") return blob + (single ? 5e5 : 1.7e9);
  if (kind == "outliers") return row % 97 == 5 ? blob * (row % 2 == 0 ? 1e6 : 1e25) : blob;
  if (kind == "tiny") return blob * (single ? 1e-35 : 1e-120);
  if (kind == "huge") return blob * (single ? 1e36 : 1e120);
  if (kind == "lattice") return std::floor(unit * 5);
  if (kind == "near ties") return std::floor(unit * 5) + blob * (single ? 1e-7 : 1e-13);
  if (kind == "mixed scales") return blob * std::pow(1e3, static_cast<double>(row % 5) - 2);
  return blob;
}

/// With `single`, every value is a float32.
inline Matrix<double> make(const std::string& kind, size_t rows, size_t cols, bool single,
                           unsigned seed = 0) {
  std::mt19937 engine(seed);
  const auto unit = [&] { return static_cast<double>(engine()) * 0x1p-32; };
  Matrix<double> middles(23, cols);
  for (double& value : middles.values) value = 20 * unit() - 10;
  Matrix<double> points(rows, cols);
  for (size_t i = 0; i < rows; ++i) {
    const double* middle = middles.row(engine() % middles.rows);
    for (size_t j = 0; j < cols; ++j) {
      const double share = unit();
      const double place = kind == "islands" ? 300 * middle[j] : middle[j];
      const double value = value_of(kind, place + 2 * (share - unit()), share, i, j, single);
      points(i, j) = single ? static_cast<float>(value) : value;
      if (kind == "duplicates" && i >= 40) points(i, j) = points(i % 40, j);
    }
  }
  return points;
}

/// Weights from 0 to 3; the first row's is positive.
inline std::vector<double> make_weights(size_t rows) {
  std::vector<double> weights(rows);
  for (size_t i = 0; i < rows; ++i) weights[i] = static_cast<double>((i * i + i / 3 + 1) % 7) / 2;
  return weights;
}

enum class Layout { c_order, fortran_order, gaps, reversed };

/// A matrix held as float or double in some layout. Gaps hold NaN, so reading one spoils the answer.
class Stored {
 public:
  Stored(const Matrix<double>& matrix, bool single, Layout layout = Layout::c_order)
      : view_(single ? lay_out(matrix, layout, floats_) : lay_out(matrix, layout, doubles_)) {}
  Stored(const Stored&) = delete;
  Stored& operator=(const Stored&) = delete;

  const covey::DataView& view() const { return view_; }

 private:
  template <class T>
  static covey::DataView lay_out(const Matrix<double>& matrix, Layout layout, std::vector<T>& values) {
    const auto rows = static_cast<std::ptrdiff_t>(matrix.rows);
    const auto cols = static_cast<std::ptrdiff_t>(matrix.cols);
    std::ptrdiff_t down = layout == Layout::gaps ? cols + 3 : cols;
    std::ptrdiff_t across = 1;
    values.assign((rows - 1) * down + cols, std::numeric_limits<T>::quiet_NaN());
    T* first = values.data();
    if (layout == Layout::fortran_order) {
      down = 1;
      across = rows;
    } else if (layout == Layout::reversed) {
      first += (rows - 1) * down;
      down = -down;
    }
    for (std::ptrdiff_t i = 0; i < rows; ++i) {
      for (std::ptrdiff_t j = 0; j < cols; ++j) first[i * down + j * across] = static_cast<T>(matrix(i, j));
    }
    return covey::MatrixView<T>{first, matrix.rows, matrix.cols, down, across};
  }

  std::vector<float> floats_;
  std::vector<double> doubles_;
  covey::DataView view_;
};

struct Case {
  std::string kind;
  Shape shape;
  bool single;
  Matrix<double> points;
  covey::DataView view;
  std::vector<double> weights;  ///< empty in most cases

  double weight(size_t row) const { return weights.empty() ? 1 : weights[row]; }
};

/// Calls `check(Case)` for each shape and kind. Types, layouts and weights take turns.
template <class Check>
void for_each_case(const std::vector<Shape>& shapes, const std::vector<std::string>& kinds,
                   const Check& check) {
  for (size_t s = 0; s < shapes.size(); ++s) {
    for (size_t k = 0; k < kinds.size(); ++k) {
      const Shape shape = shapes[s];
      Case one{kinds[k], shape, (s + k) % 2 == 1, {}, {}, {}};
      one.points = make(one.kind, shape.rows, shape.cols, one.single, static_cast<unsigned>(s * 100 + k));
      const size_t layout = (s / 2 + k) % 4;
      const Stored stored(one.points, one.single, static_cast<Layout>(layout));
      one.view = stored.view();
      if ((s + k) % 3 == 0) one.weights = make_weights(shape.rows);
      const std::string name = one.kind + ", " + std::to_string(shape.rows) + " x " +
                               std::to_string(shape.cols) + (one.single ? " float" : " double") +
                               ", layout " + std::to_string(layout) +
                               ", k = " + std::to_string(shape.centers);
      INFO(name);
      check(one);
    }
  }
}

/// `count` rows, evenly spaced.
inline Matrix<double> spaced_rows(const Matrix<double>& points, size_t count) {
  Matrix<double> taken(count, points.cols);
  for (size_t i = 0; i < count; ++i) {
    for (size_t j = 0; j < points.cols; ++j) taken(i, j) = points(i * points.rows / count, j);
  }
  return taken;
}

inline double squared(const double* a, const double* b, size_t cols) {
  double sum = 0;
  for (size_t j = 0; j < cols; ++j) sum += (a[j] - b[j]) * (a[j] - b[j]);
  return sum;
}

struct Nearest {
  std::vector<std::int32_t> labels;
  std::vector<double> squares;
  double inertia = 0;
};

inline Nearest brute_force(const Case& data, const Matrix<double>& centers) {
  const Matrix<double>& points = data.points;
  Nearest found{std::vector<std::int32_t>(points.rows), std::vector<double>(points.rows)};
  for (size_t i = 0; i < points.rows; ++i) {
    double least = std::numeric_limits<double>::infinity();
    for (size_t c = 0; c < centers.rows; ++c) {
      const double square = squared(points.row(i), centers.row(c), points.cols);
      if (square >= least) continue;
      least = square;
      found.labels[i] = static_cast<std::int32_t>(c);
    }
    found.squares[i] = least;
    found.inertia += data.weight(i) * least;
  }
  return found;
}

inline bool is_close(double got, double wanted, double share = 1e-11) {
  return std::abs(got - wanted) <= share * std::abs(wanted);
}

}  // namespace hard_points
