#include "search/sparse_centers.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/rows.hpp"
#include "simd/sparse_kernels.hpp"

namespace covey {
namespace {

double squared_norm(const SparseRow& row) {
  return std::transform_reduce(row.values.begin(), row.values.end(), row.values.begin(), 0.0);
}

}  // namespace

void SparseCenters::refresh(std::size_t values_to_come, Team& team) {
  const std::size_t count = centers_.rows();
  const std::size_t cols = centers_.cols();
  supports_ = std::vector<Support>(count);
  norms_.resize(count);
  by_column_.resize(values_to_come > cols ? count * cols + simd::kMaxLanes : 0);
  const std::vector<double> zeros(cols);
  centers_.visit([&](const auto& view) {
    using T = typename std::decay_t<decltype(view)>::Value;
    team.for_blocks({count, rows_per_task(cols)}, [&](std::size_t begin, std::size_t end, std::size_t) {
      simd::kernels<simd::CenterKernels<T>>().squared_to_own(simd::pick_all(view.slice(begin, end)),
                                                             zeros.data(), nullptr, norms_.data() + begin);
    });
    if (by_column_.empty()) return;
    std::fill(by_column_.end() - simd::kMaxLanes, by_column_.end(), 0.0);
    const MatrixView<T> transposed{view.data, cols, count, 1, view.row_stride};
    team.for_blocks({cols, round_up(rows_per_task(count), 16)},
                    [&](std::size_t begin, std::size_t end, std::size_t) {
                      copy_rows(transposed, begin, end, by_column_.data() + begin * count);
                    });
  });
}

double SparseCenters::reference(const SparseRow& row, std::size_t center) const {
  return centers_.visit([&](const auto& view) {
    const auto* values = view.row(center);
    Support& support = supports_[center];
    std::call_once(support.listed, [&] {
      for (std::size_t j = 0; j < view.cols; ++j) {
        if (values[j] != 0) support.columns.push_back(j);
      }
    });
    double sum = 0;
    const auto add = [&](double x, std::size_t column) {
      sum += (x - values[column]) * (x - values[column]);
    };
    auto next = support.columns.begin();
    for (std::size_t i = 0; i < row.columns.size(); ++i) {
      for (; next != support.columns.end() && *next <= row.columns[i]; ++next) {
        if (*next < row.columns[i]) add(0, *next);
      }
      add(row.values[i], row.columns[i]);
    }
    for (; next != support.columns.end(); ++next) add(0, *next);
    return sum;
  });
}

double SparseCenters::to_one(const SparseRow& row, std::size_t center) const {
  const double row_norm = squared_norm(row);
  return mend(row_norm + norms_[center] - 2 * dot(row, center), row, row_norm, center);
}

void SparseCenters::to_all(const SparseRow& row, Buffer<double>& out) const {
  const double row_norm = squared_norm(row);
  expand_all(row, row_norm, out);
  for (std::size_t center = 0; center < norms_.size(); ++center)
    out[center] = mend(out[center], row, row_norm, center);
}

simd::ExactNearest SparseCenters::nearest(const SparseRow& row, Buffer<double>& scratch) const {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const double row_norm = squared_norm(row);
  expand_all(row, row_norm, scratch);
  const auto top_two = [&] {
    simd::ExactNearest best{kInfinity, kInfinity, 0};
    for (std::size_t center = 0; center < norms_.size(); ++center) {
      const double square = scratch[center];
      best.second = std::min(best.second, std::max(best.first, square));
      if (square < best.first) best = {square, best.second, center};
    }
    return best;
  };
  const simd::ExactNearest expanded = top_two();
  // The expansion and the reference each round once a column, relative to ‖x‖² + ‖c‖² ≤ 3‖x‖² + 2d².
  const double error = static_cast<double>(centers_.cols() + 8) * 0x1p-50;
  const double reach =
      expanded.first + 2 * error * (3 * row_norm + 2 * std::max(expanded.first, 0.0)) + 1e-300;
  if (expanded.second > reach) return {std::max(expanded.first, 0.0), expanded.second, expanded.position};
  for (std::size_t center = 0; center < norms_.size(); ++center) {
    scratch[center] = scratch[center] <= reach ? reference(row, center) : kInfinity;
  }
  return top_two();
}

double SparseCenters::dot(const SparseRow& row, std::size_t center) const {
  return centers_.visit([&](const auto& view) {
    return std::transform_reduce(
        row.values.begin(), row.values.end(), row.columns.begin(), 0.0, std::plus<>(),
        [values = view.row(center)](double x, std::size_t column) { return x * values[column]; });
  });
}

void SparseCenters::expand_all(const SparseRow& row, double row_norm, Buffer<double>& out) const {
  const std::size_t count = norms_.size();
  out.resize(round_up(count, simd::kMaxLanes));
  if (by_column_.empty()) {
    for (std::size_t center = 0; center < count; ++center) out[center] = dot(row, center);
  } else {
    simd::kernels<simd::SparseKernels>().dots(row.columns.data(), row.values.data(), row.values.size(),
                                              by_column_.data(), count, out.data());
  }
  for (std::size_t center = 0; center < count; ++center)
    out[center] = row_norm + norms_[center] - 2 * out[center];
}

double SparseCenters::mend(double expanded, const SparseRow& row, double row_norm, std::size_t center) const {
  return expanded > 1e-5 * (row_norm + norms_[center]) ? expanded : reference(row, center);
}

}  // namespace covey
