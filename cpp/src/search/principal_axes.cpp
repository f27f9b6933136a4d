#include "search/principal_axes.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/rows.hpp"
#include "search/panels.hpp"
#include "simd/pair_kernels.hpp"

namespace covey {
namespace {

Matrix<double> transposed(const Matrix<double>& matrix) {
  Matrix<double> result(matrix.cols, matrix.rows);
  const auto cols = static_cast<std::ptrdiff_t>(matrix.cols);
  copy_rows(MatrixView<double>{matrix.values.data(), result.rows, result.cols, 1, cols}, 0, result.rows,
            result.values.data());
  return result;
}

// Scales a row to length 1, or to 0 if it is shorter than `least`.
void normalise(double* row, std::size_t cols, double least) {
  const double length = std::sqrt(dot(row, row, cols));
  const double scale = length > least ? 1 / length : 0;
  for (std::size_t j = 0; j < cols; ++j) row[j] *= scale;
}

// Gram-Schmidt. A row that keeps half its length through a second pass is orthogonal to the others to within
// rounding; one that does not becomes zero.
void orthonormalise(Matrix<double>& axes, int passes, Team& team) {
  for (std::size_t i = 0; i < axes.rows; ++i) {
    double* row = axes.row(i);
    for (int pass = 0; pass < passes; ++pass) {
      for (std::size_t k = 0; k < i; ++k) {
        const double* other = axes.row(k);
        const double overlap = dot(row, other, axes.cols);
        for (std::size_t j = 0; j < axes.cols; ++j) row[j] -= overlap * other[j];
      }
      normalise(row, axes.cols, pass == 0 ? 1e-100 : 0.5);
    }
    team.poll();
  }
}

}  // namespace

Matrix<double> products(const Matrix<double>& a, const Matrix<double>& b, Team& team) {
  const Buffer<double> panels = pack_panels(b.view(), team);
  Matrix<double> result(a.rows, b.rows);
  team.for_blocks({a.rows, simd::kPanelRows}, [&](std::size_t begin, std::size_t end, std::size_t) {
    dots_with_panels(a.view().slice(begin, end), panels.data(), b.rows, result.row(begin), b.rows, team);
  });
  return result;
}

double dot(const double* a, const double* b, std::size_t cols) {
  std::array<double, 8> sums{};
  std::size_t j = 0;
  for (; j + sums.size() <= cols; j += sums.size()) {
    for (std::size_t k = 0; k < sums.size(); ++k) sums[k] += a[j + k] * b[j + k];
  }
  for (; j < cols; ++j) sums[0] += a[j] * b[j];
  return ((sums[0] + sums[1]) + (sums[2] + sums[3])) + ((sums[4] + sums[5]) + (sums[6] + sums[7]));
}

Matrix<double> principal_axes(Matrix<double> sample, std::size_t count, Team& team) {
  // At unit length, no outlier dominates and no product overflows.
  for (std::size_t i = 0; i < sample.rows; ++i) normalise(sample.row(i), sample.cols, 1e-100);
  const Matrix<double> columns = transposed(sample);
  Matrix<double> axes(count, sample.cols);
  std::copy_n(sample.values.begin(), axes.values.size(), axes.values.begin());
  for (int passes = 1; passes <= 2; ++passes) {
    axes = products(products(axes, sample, team), columns, team);
    orthonormalise(axes, passes, team);
  }
  return axes;
}

}  // namespace covey
