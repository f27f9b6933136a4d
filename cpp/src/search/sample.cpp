#include "search/sample.hpp"

#include <algorithm>
#include <cmath>

#include "core/rows.hpp"
#include "search/tree_splitter.hpp"

namespace covey {

std::vector<std::size_t> sample_rows(std::size_t rows, std::size_t count, std::size_t skipped) {
  std::vector<std::size_t> picks(count);
  for (std::size_t i = 0; i < count; ++i) picks[i] = sample_place(skipped + i, rows);
  return picks;
}

Matrix<double> centered(Matrix<double> rows, const double* origin, double scale) {
  for (std::size_t i = 0; i < rows.rows; ++i) {
    for (std::size_t j = 0; j < rows.cols; ++j) rows(i, j) = (rows(i, j) - origin[j]) * scale;
  }
  return rows;
}

std::vector<double> median_of_nine(const Matrix<double>& rows) {
  const auto median = [](double a, double b, double c) {
    return std::max(std::min(a, b), std::min(std::max(a, b), c));
  };
  std::vector<double> middle(rows.cols);
  for (std::size_t j = 0; j < rows.cols; ++j) {
    const auto from = [&](std::size_t i) { return median(rows(i, j), rows(i + 3, j), rows(i + 6, j)); };
    middle[j] = median(from(0), from(1), from(2));
  }
  return middle;
}

std::vector<double> middle_of(const DataView& points) {
  return median_of_nine(take_rows(points, sample_rows(points.rows(), 9)));
}

double sampled_radius(const DataView& points, const std::vector<double>& origin, double share) {
  std::vector<double> row(points.cols());
  std::vector<double> squares;
  for (const std::size_t pick : sample_rows(points.rows(), std::min<std::size_t>(points.rows(), 64))) {
    copy_rows(points, pick, pick + 1, row.data());
    squares.push_back(squared_distance(row.data(), origin.data(), row.size()));
  }
  std::sort(squares.begin(), squares.end());
  return std::sqrt(squares[static_cast<std::size_t>(share * static_cast<double>(squares.size() - 1))]);
}

}  // namespace covey
