#include "search/sample.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/rows.hpp"
#include "search/tree_splitter.hpp"

namespace covey {

std::vector<std::size_t> sample_rows(std::size_t rows, std::size_t count, std::size_t skipped) {
  std::vector<std::size_t> picks(count);
  for (std::size_t i = 0; i < count; ++i) picks[i] = sample_place(skipped + i, rows);
  return picks;
}

std::vector<double> middle_of(const DataView& points) {
  std::array<double, 15> column;
  const Matrix<double> sample = take_rows(points, sample_rows(points.rows(), column.size()));
  std::vector<double> middle(sample.cols);
  for (std::size_t j = 0; j < sample.cols; ++j) {
    for (std::size_t i = 0; i < column.size(); ++i) column[i] = sample(i, j);
    std::nth_element(column.begin(), column.begin() + column.size() / 2, column.end());
    middle[j] = column[column.size() / 2];
  }
  return middle;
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
