#include "search/points.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>
#include <optional>

#include "core/checks.hpp"
#include "search/directions.hpp"
#include "search/row_copy.hpp"
#include "simd/center_kernels.hpp"

namespace covey {
namespace {

constexpr double kSmallestSafeSquare = 1e-250;

// Infinite for a vector that is zero, or too short for the result to exist.
double inverse_length(const double* values, std::size_t count) {
  const double square = std::transform_reduce(values, values + count, values, 0.0);
  if (square > kSmallestSafeSquare) return 1 / std::sqrt(square);
  constexpr double kBoost = 0x1p600;  // keeps the squares of tiny values from underflowing
  const auto boosted_square = [](double value) { return (value * kBoost) * (value * kBoost); };
  return kBoost /
         std::sqrt(std::transform_reduce(values, values + count, 0.0, std::plus<>(), boosted_square));
}

// Returns false if a row is zero, or may hold a bad value.
template <class T>
bool write_dense_scales(const Points& points, std::size_t begin, std::size_t end, const double* zeros,
                        double* out) {
  Buffer<T> copied;
  simd::kernels<simd::CenterKernels<T>>().squared_to_own(points.block(begin, end, copied), zeros, nullptr,
                                                         out + begin);
  bool ordinary = true;
  for (std::size_t row = begin; row < end; ++row) {
    ordinary = ordinary && out[row] > kSmallestSafeSquare && out[row] < kLargestValue * kLargestValue;
    out[row] = out[row] > kSmallestSafeSquare ? 1 / std::sqrt(out[row])
                                              : inverse_length(points.take({row}).row(0), points.cols());
  }
  return ordinary;
}

template <class T>
simd::PickedRows<T> with_scales(const MatrixView<T>& rows, const double* scales, std::size_t begin) {
  simd::PickedRows<T> picked = simd::pick_all(rows);
  picked.scales = scales != nullptr ? scales + begin : nullptr;
  return picked;
}

// The rows from `begin` to `end`, if they hold T and are not contiguous.
template <class T>
std::optional<MatrixView<T>> strided_rows(const DataView& data, std::size_t begin, std::size_t end) {
  const std::optional<MatrixView<T>> view = view_as<T>(data);
  return view && !view->has_contiguous_rows() ? std::optional(view->slice(begin, end)) : std::nullopt;
}

Buffer<double> unit_scales(const DataView& data, Team& team) {
  const Points points{data};
  if (data.is_sparse()) check_values(data, team);
  Buffer<double> scales(data.rows());
  const std::vector<double> zeros(data.is_sparse() ? 0 : data.cols());
  std::atomic<bool> ordinary{!data.is_sparse()};
  team.for_blocks(points.blocks(4 * points.values_per_row()), [&](std::size_t begin, std::size_t end,
                                                                  std::size_t) {
    if (data.is_sparse()) {
      SparseRow stored;
      for (std::size_t row = begin; row < end; ++row) {
        points.read(row, stored);
        scales[row] = inverse_length(stored.values.data(), stored.values.size());
      }
    } else if (!with_value_type(data, [&](auto zero) {
                 return write_dense_scales<decltype(zero)>(points, begin, end, zeros.data(), scales.data());
               })) {
      ordinary = false;
    }
  });
  if (ordinary) return scales;
  if (!data.is_sparse()) check_values(data, team);
  for (std::size_t row = 0; row < scales.size(); ++row) {
    if (!std::isfinite(scales[row])) refuse_zero_row("X", row);
  }
  return scales;
}

}  // namespace

template <class T>
simd::PickedRows<T> Points::block(std::size_t begin, std::size_t end, Buffer<T>& scratch) const {
  const std::optional<MatrixView<T>> view = strided_rows<T>(data, begin, end);
  if (!view) return with_scales(contiguous_rows(data, begin, end, scratch), scales, begin);
  scratch.resize(view->rows * view->cols);
  write_in_c_order(*view, scratch.data());
  return with_scales(MatrixView<T>{scratch.data(), view->rows, view->cols}, scales, begin);
}

template <class T>
simd::PickedRows<T> RowReader<T>::read(const Points& points, std::size_t begin, std::size_t end,
                                       std::size_t limit) {
  // Rows in place say where the whole matrix ends, so that kernels may fetch ahead.
  const bool is_contiguous = has_contiguous_rows(points.data);
  if (is_contiguous && view_as<T>(points.data))
    return simd::part_of(points.in_place<T>(begin, points.rows()), 0, end - begin);
  if (is_contiguous || points.data.is_sparse()) return points.block(begin, end, copied_);
  if (begin < first_ || end > first_ + run_.count) {
    const std::size_t size =
        std::max<std::size_t>(1, rows_in_run(points.cols()) / (end - begin)) * (end - begin);
    run_ = points.block(first_ = begin, std::min(begin + size, limit), copied_);
  }
  return simd::part_of(run_, begin - first_, end - begin);
}

template <class T>
const simd::PickedRows<T>& LazyBlock<T>::whole() {
  if (whole_.data == nullptr) whole_ = points_.block(begin_, end_, scratch_);
  return whole_;
}

template <class T>
simd::PickedRows<T> LazyBlock<T>::with(const std::uint32_t* listed, std::size_t count) {
  const std::optional<MatrixView<T>> view = strided_rows<T>(points_.data, begin_, end_);
  // A scattered value costs a whole cache line.
  if (!view || whole_.data != nullptr || count * 128 > view->rows * sizeof(T)) return whole();
  scratch_.resize(view->rows * view->cols);
  for (std::size_t i = 0; i < count; ++i)
    copy_rows(*view, listed[i], listed[i] + 1, &scratch_[listed[i] * view->cols]);
  return with_scales(MatrixView<T>{scratch_.data(), view->rows, view->cols}, points_.scales, begin_);
}

template simd::PickedRows<float> Points::block(std::size_t, std::size_t, Buffer<float>&) const;
template simd::PickedRows<double> Points::block(std::size_t, std::size_t, Buffer<double>&) const;
template class RowReader<float>;
template class RowReader<double>;
template class LazyBlock<float>;
template class LazyBlock<double>;

void Points::read(std::size_t row, SparseRow& out) const {
  const std::size_t stored = source_of(row);
  const double factor = scale(row);
  data.visit_sparse([&](const auto& view) {
    const auto begin = view.row_starts[stored];
    const auto end = view.row_starts[stored + 1];
    out.columns.resize(end - begin);
    out.values.resize(end - begin);
    std::copy(view.columns + begin, view.columns + end, out.columns.begin());
    std::transform(view.values + begin, view.values + end, out.values.begin(),
                   [&](double value) { return value * factor; });
  });
}

Matrix<double> Points::take(const std::vector<std::size_t>& listed) const {
  Matrix<double> taken(listed.size(), cols());
  for (std::size_t i = 0; i < listed.size(); ++i) {
    const std::size_t stored = source_of(listed[i]);
    copy_rows(data, stored, stored + 1, taken.row(i));
    for (std::size_t j = 0; scales != nullptr && j < taken.cols; ++j) taken(i, j) *= scales[listed[i]];
  }
  return taken;
}

std::size_t Points::values_per_row() const {
  if (!data.is_sparse()) return cols();
  return data.visit_sparse(
      [](const auto& view) { return static_cast<std::size_t>(view.row_starts[view.rows]) / view.rows + 1; });
}

ScaledPoints::ScaledPoints(const DataView& rows, CenterMetric metric, Team& team) : Points{rows} {
  if (metric != CenterMetric::cosine) return;
  storage_ = unit_scales(rows, team);
  scales = storage_.data();
}

void check_same_columns(const DataView& points, const DataView& centers) {
  require(centers.cols() == points.cols(), "X has ", points.cols(), " features, but the centres have ",
          centers.cols(), ".");
}

bool normalise(double* values, std::size_t count) {
  const double scale = inverse_length(values, count);
  if (!std::isfinite(scale)) return false;
  for (std::size_t j = 0; j < count; ++j) values[j] *= scale;
  return true;
}

}  // namespace covey
