// Read-only views of the caller's memory. covey never writes through one, and only DbscanPredictor keeps one
// after a call.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <variant>
#include <vector>

namespace covey {

/// Contiguous values, such as one weight a row.
template <class T>
class Span {
 public:
  /// Empty; a pointer and a length; or the values of a vector, which must outlive the span.
  Span() = default;
  Span(const T* data, std::size_t size) : data_(data), size_(size) {}
  template <class Allocator>
  Span(const std::vector<T, Allocator>& values) : Span(values.data(), values.size()) {}

  /// As in a standard container.
  const T* data() const { return data_; }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  const T& operator[](std::size_t i) const { return data_[i]; }

 private:
  const T* data_ = nullptr;
  std::size_t size_ = 0;
};

/// A dense matrix of float or double, one point a row. Strides count elements and default to C order.
template <class T>
struct MatrixView {
  /// float or double.
  using Value = T;

  const T* data = nullptr;                                        ///< the first value of the first row
  std::size_t rows = 0;                                           ///< the number of points
  std::size_t cols = 0;                                           ///< the values in each
  std::ptrdiff_t row_stride = static_cast<std::ptrdiff_t>(cols);  ///< from one row to the next
  std::ptrdiff_t col_stride = 1;                                  ///< from one column to the next

  /// The first value of row `i`; the next ones follow at `col_stride`.
  const T* row(std::size_t i) const { return data + static_cast<std::ptrdiff_t>(i) * row_stride; }
  /// The value in row `i` and column `j`.
  T operator()(std::size_t i, std::size_t j) const {
    return row(i)[static_cast<std::ptrdiff_t>(j) * col_stride];
  }
  /// Whether each row's values are adjacent in memory.
  bool has_contiguous_rows() const { return col_stride == 1 || cols == 1; }
  /// The rows from `begin` up to, but not including, `end`.
  MatrixView slice(std::size_t begin, std::size_t end) const {
    return {row(begin), end - begin, cols, row_stride, col_stride};
  }
};

/// A compressed sparse row matrix. Within a row the columns rise strictly.
template <class T, class Index>
struct CsrView {
  /// float or double. `Index` is std::int32_t or std::int64_t.
  using Value = T;

  const T* values = nullptr;          ///< the stored values, row after row
  const Index* columns = nullptr;     ///< the column of each
  const Index* row_starts = nullptr;  ///< `rows + 1` offsets into `values` and `columns`
  std::size_t rows = 0;               ///< the number of points
  std::size_t cols = 0;               ///< the columns, stored or not
};

/// An owned matrix in C order.
template <class T>
struct Matrix {
  std::size_t rows = 0;   ///< the number of rows
  std::size_t cols = 0;   ///< the values in each
  std::vector<T> values;  ///< row after row

  /// Empty, or all zeros.
  Matrix() = default;
  Matrix(std::size_t n_rows, std::size_t n_cols) : rows(n_rows), cols(n_cols), values(n_rows * n_cols) {}

  /// Unchecked access to a row, or to one value.
  T* row(std::size_t i) { return values.data() + i * cols; }
  const T* row(std::size_t i) const { return values.data() + i * cols; }
  T& operator()(std::size_t i, std::size_t j) { return row(i)[j]; }
  const T& operator()(std::size_t i, std::size_t j) const { return row(i)[j]; }
  /// It is valid for as long as `values` stays where it is.
  MatrixView<T> view() const { return {values.data(), rows, cols}; }
};

/// What every algorithm takes as its points: any of the matrices above converts to it.
class DataView {
 public:
  /// Without rows, or a view of the given matrix's memory.
  DataView() = default;
  template <class T>
  DataView(const MatrixView<T>& view) : rows_(view.rows), cols_(view.cols), dense_(view) {}
  template <class T>
  DataView(const Matrix<T>& matrix) : DataView(matrix.view()) {}
  template <class T, class Index>
  DataView(const CsrView<T, Index>& view)
      : rows_(view.rows), cols_(view.cols), is_sparse_(true), dense_(MatrixView<T>{}), sparse_(view) {}

  /// The shape, the form and the value type of that matrix.
  std::size_t rows() const { return rows_; }
  std::size_t cols() const { return cols_; }
  bool is_sparse() const { return is_sparse_; }
  bool is_float32() const { return std::holds_alternative<MatrixView<float>>(dense_); }

  /// Calls `visitor` with the typed MatrixView. Sparse data is refused.
  template <class Visitor>
  decltype(auto) visit(Visitor&& visitor) const {
    if (is_sparse_) throw std::invalid_argument("Sparse input is not supported here: pass a dense array.");
    return std::visit(visitor, dense_);
  }

  /// Calls `visitor` with the typed CsrView. Requires `is_sparse()`.
  template <class Visitor>
  decltype(auto) visit_sparse(Visitor&& visitor) const {
    return std::visit(visitor, sparse_);
  }

 private:
  std::size_t rows_ = 0;
  std::size_t cols_ = 0;
  bool is_sparse_ = false;
  std::variant<MatrixView<double>, MatrixView<float>> dense_;  // gives the value type of sparse data too
  std::variant<CsrView<float, std::int32_t>, CsrView<float, std::int64_t>, CsrView<double, std::int32_t>,
               CsrView<double, std::int64_t>>
      sparse_;
};

}  // namespace covey
