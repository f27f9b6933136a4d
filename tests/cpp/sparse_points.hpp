// The hard data again, as sparse matrices and as unit vectors.
#pragma once

#include <algorithm>
#include <tuple>

#include "hard_points.hpp"

namespace hard_points {

/// A CSR copy of a matrix. A few of its zeros are stored.
class StoredSparse {
 public:
  StoredSparse(const Matrix<double>& matrix, bool single, bool wide_indices)
      : view_(single ? compress<float>(matrix, wide_indices) : compress<double>(matrix, wide_indices)) {}
  StoredSparse(const StoredSparse&) = delete;
  StoredSparse& operator=(const StoredSparse&) = delete;

  const covey::DataView& view() const { return view_; }

 private:
  template <class T>
  covey::DataView compress(const Matrix<double>& matrix, bool wide_indices) {
    return wide_indices ? compress<T, std::int64_t>(matrix) : compress<T, std::int32_t>(matrix);
  }

  template <class T, class Index>
  covey::DataView compress(const Matrix<double>& matrix) {
    auto& values = std::get<std::vector<T>>(arrays_);
    auto& indices = std::get<std::vector<Index>>(arrays_);  // the row offsets, and then the columns
    indices.resize(matrix.rows + 1);
    for (size_t i = 0; i < matrix.rows; ++i) {
      for (size_t j = 0; j < matrix.cols; ++j) {
        if (matrix(i, j) == 0 && (j > 0 || i % 5 > 0)) continue;
        values.push_back(static_cast<T>(matrix(i, j)));
        indices.push_back(static_cast<Index>(j));
      }
      indices[i + 1] = static_cast<Index>(values.size());
    }
    return covey::CsrView<T, Index>{values.data(), indices.data() + matrix.rows + 1, indices.data(),
                                    matrix.rows, matrix.cols};
  }

  std::tuple<std::vector<float>, std::vector<double>, std::vector<std::int32_t>, std::vector<std::int64_t>>
      arrays_;
  covey::DataView view_;
};

/// Like `for_each_case`, with a sparse view. Most values after the first column are zero, and so is every
/// twentieth row if `empty_rows` is set. Of the kind "offset", only the first column keeps its offset.
template <class Check>
void for_each_sparse_case(const std::vector<Shape>& shapes, const std::vector<std::string>& kinds,
                          bool empty_rows, const Check& check) {
  size_t turn = 0;
  for_each_case(shapes, kinds, [&](Case one) {
    for (size_t i = 0; i < one.shape.rows; ++i) {
      for (size_t j = 0; j < one.shape.cols; ++j) {
        if (j > 0 && one.kind == "offset") one.points(i, j) -= one.single ? 5e5 : 1.7e9;
        if ((j > 0 && (i % 40 * 7 + j * j) % 5 > 1) || (empty_rows && i % 20 == 3)) one.points(i, j) = 0;
      }
    }
    const StoredSparse stored(one.points, one.single, turn++ % 4 < 2);
    one.view = stored.view();
    check(one);
  });
}

/// The matrix with rows of unit length.
inline Matrix<double> unit_rows(Matrix<double> matrix) {
  const std::vector<double> zeros(matrix.cols);
  for (size_t i = 0; i < matrix.rows; ++i) {
    const double length = std::sqrt(squared(matrix.row(i), zeros.data(), matrix.cols));
    for (size_t j = 0; j < matrix.cols; ++j) matrix(i, j) /= length;
  }
  return matrix;
}

}  // namespace hard_points
