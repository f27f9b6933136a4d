#include "core/rows.hpp"

#include <algorithm>

#include "core/fetch.hpp"

namespace covey {
namespace {

template <class T, class Out>
void copy_dense(const MatrixView<T>& block, Out* out) {
  const std::size_t cols = block.cols;
  if (block.has_contiguous_rows()) {
    const bool one_run = block.row_stride == static_cast<std::ptrdiff_t>(cols);
    const std::size_t length = one_run ? block.rows * cols : cols;
    for (std::size_t i = 0; i < (one_run ? 1 : block.rows); ++i) {
      std::transform(block.row(i), block.row(i) + length, out + i * cols,
                     [](T x) { return static_cast<Out>(x); });
    }
    return;
  }
  // Patches in which the cache lines that are read of a Fortran-ordered matrix, and those written, are used
  // whole.
  constexpr std::size_t kPatchRows = 64;
  constexpr std::size_t kPatchCols = 8;
  for (std::size_t top = 0; top < block.rows; top += kPatchRows) {
    const std::size_t bottom = std::min(block.rows, top + kPatchRows);
    std::size_t left = 0;
    for (; left + kPatchCols <= cols; left += kPatchCols) {
      for (std::size_t j = left + kPatchCols; j < std::min(cols, left + 2 * kPatchCols); ++j) {
        for (std::size_t i = top; i < bottom; i += 64 / sizeof(T))
          fetch(block.row(i) + static_cast<std::ptrdiff_t>(j) * block.col_stride);
      }
      for (std::size_t i = top; i < bottom; ++i) {
        Out values[kPatchCols];
        for (std::size_t j = 0; j < kPatchCols; ++j) values[j] = static_cast<Out>(block(i, left + j));
        std::copy_n(values, kPatchCols, out + i * cols + left);
      }
    }
    for (std::size_t j = left; j < cols; ++j) {
      for (std::size_t i = top; i < bottom; ++i) out[i * cols + j] = static_cast<Out>(block(i, j));
    }
  }
}

}  // namespace

template <class Out>
void copy_rows(const DataView& points, std::size_t begin, std::size_t end, Out* out) {
  if (!points.is_sparse())
    return points.visit([&](const auto& view) { copy_dense(view.slice(begin, end), out); });
  std::fill_n(out, (end - begin) * points.cols(), Out{0});
  points.visit_sparse([&](const auto& view) {
    for (std::size_t i = begin; i < end; ++i, out += view.cols) {
      for (auto at = view.row_starts[i]; at < view.row_starts[i + 1]; ++at) {
        out[view.columns[at]] = static_cast<Out>(view.values[at]);
      }
    }
  });
}

Matrix<double> take_rows(const DataView& points, const std::vector<std::size_t>& rows) {
  Matrix<double> taken(rows.size(), points.cols());
  for (std::size_t i = 0; i < rows.size(); ++i) copy_rows(points, rows[i], rows[i] + 1, taken.row(i));
  return taken;
}

template <class T>
MatrixView<T> contiguous_rows(const DataView& points, std::size_t begin, std::size_t end,
                              Buffer<T>& scratch) {
  if (const auto view = view_as<T>(points); view && view->has_contiguous_rows())
    return {view->row(begin), end - begin, view->cols, view->row_stride};
  scratch.resize((end - begin) * points.cols());
  copy_rows(points, begin, end, scratch.data());
  return {scratch.data(), end - begin, points.cols()};
}

template void copy_rows(const DataView&, std::size_t, std::size_t, float*);
template void copy_rows(const DataView&, std::size_t, std::size_t, double*);
template MatrixView<float> contiguous_rows(const DataView&, std::size_t, std::size_t, Buffer<float>&);
template MatrixView<double> contiguous_rows(const DataView&, std::size_t, std::size_t, Buffer<double>&);

}  // namespace covey
