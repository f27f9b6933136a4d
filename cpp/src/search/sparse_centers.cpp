#include "search/sparse_centers.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/checks.hpp"
#include "core/floats.hpp"
#include "core/rows.hpp"
#include "simd/sparse_kernels.hpp"

namespace covey {
namespace {

constexpr double kLargestFloatNorm = 1e30;
// The share of the expansion's rounding error that is left in `by_differences`.
constexpr double kWideShare = 0x1p-52;

double squared_norm(const SparseRow& row) {
  return std::transform_reduce(row.values.begin(), row.values.end(), row.values.begin(), 0.0);
}

}  // namespace

void SparseCenters::refresh(std::size_t values_to_come, Team& team) {
  const std::size_t count = centers_.rows();
  const std::size_t cols = centers_.cols();
  supports_ = std::vector<Support>(count);
  norms_.resize(count);

  const std::vector<double> zeros(cols);
  centers_.visit([&](const auto& view) {
    using T = typename std::decay_t<decltype(view)>::Value;
    team.for_blocks({count, rows_per_task(cols)}, [&](std::size_t begin, std::size_t end, std::size_t) {
      simd::kernels<simd::CenterKernels<T>>().squared_to_own(simd::pick_all(view.slice(begin, end)),
                                                             zeros.data(), nullptr, norms_.data() + begin);
    });
    if (!(std::accumulate(norms_.begin(), norms_.end(), 0.0) < kLargestValue * kLargestValue))
      check_matrix(centers_, "cluster_centers_");
    if (values_to_come <= cols) return;
    const MatrixView<T> transposed{view.data, cols, count, 1, view.row_stride};
    const auto fill = [&](auto& copy) {
      copy.resize(count * cols + simd::kMaxLanes);
      std::fill(copy.end() - simd::kMaxLanes, copy.end(), 0);
      team.for_blocks({cols, round_up(rows_per_task(count), 16)},
                      [&](std::size_t begin, std::size_t end, std::size_t) {
                        copy_rows(transposed, begin, end, copy.data() + begin * count);
                      });
    };
    const bool fits_float32 = *std::max_element(norms_.begin(), norms_.end()) < kLargestFloatNorm;
    if (use_ == Use::labels && fits_float32) {
      screen_norms_.assign(norms_.begin(), norms_.end());
      screen_norms_.resize(count + simd::kMaxLanes, std::numeric_limits<float>::infinity());
      return fill(screen_);
    }
    screen_.clear();
    fill(by_column_);
  });
}

void SparseCenters::WideSum::add(double value) {
  const double sum = high + value;
  const double taken = sum - high;
  const double lost = (high - (sum - taken)) + (value - taken) + low;
  high = sum + lost;
  low = lost - (high - sum);
}

const SparseCenters::Support& SparseCenters::support_of(std::size_t center) const {
  Support& support = supports_[center];
  std::call_once(support.listed, [&] {
    centers_.visit([&](const auto& view) {
      const auto* values = view.row(center);
      const auto* end = values + view.cols;
      const auto is_stored = [](double value) { return value != 0; };
      for (const auto* at = values; (at = std::find_if(at, end, is_stored)) != end; ++at) {
        const double value = *at;
        support.columns.push_back(static_cast<std::size_t>(at - values));
        support.norm.add(value * value);
      }
    });
  });
  return support;
}

double SparseCenters::by_differences(const SparseRow& row, std::size_t center) const {
  WideSum rest = support_of(center).norm;
  return centers_.visit([&](const auto& view) {
    double sum = 0;
    for (std::size_t i = 0; i < row.columns.size(); ++i) {
      const double value = view.row(center)[row.columns[i]];
      sum += (row.values[i] - value) * (row.values[i] - value);
      rest.add(-value * value);
    }
    return sum + rest.high;
  });
}

double SparseCenters::reference(const SparseRow& row, std::size_t center) const {
  const Support& support = support_of(center);
  return centers_.visit([&](const auto& view) {
    const auto* values = view.row(center);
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
  // Keeps only the centres that an error of this share of ‖x‖² + ‖c‖² ≤ 3‖x‖² + 2d² leaves in the race, and
  // measures them afresh.
  double exposed_norm = row_norm;  // the part of ‖x‖² that the present values' errors grow with
  const auto narrow = [&](const simd::ExactNearest& best, double error, double underflow,
                          const auto& measure) {
    const double reach =
        best.first + 2.5 * error * (3 * exposed_norm + 2 * std::max(best.first, 0.0)) + underflow;
    if (best.second > reach && error < 0.01) return best;
    for (std::size_t center = 0; center < norms_.size(); ++center) {
      scratch[center] = scratch[center] <= reach || error >= 0.01 ? measure(center) : kInfinity;
    }
    return top_two();
  };
  // The expansion and the reference each round once a column.
  const double error = summation_error(centers_.cols());
  simd::ExactNearest best = top_two();
  if (is_screened(row_norm)) {
    best = narrow(best, error + static_cast<double>(row.values.size() + 4) * 0x1p-24, 1e-30,
                  [&](std::size_t center) { return row_norm + norms_[center] - 2 * dot(row, center); });
  }
  if (best.first < row_norm / 64) {
    best = narrow(best, error, 1e-300, [&](std::size_t center) { return by_differences(row, center); });
    exposed_norm *= kWideShare;
  }
  return narrow(best, error, 1e-300, [&](std::size_t center) { return reference(row, center); });
}

void SparseCenters::label(const Points& points, std::size_t first, Span<std::uint32_t> picks,
                          std::int32_t* labels, double* leads, Scratch& scratch) const {
  if (screen_.empty()) {
    std::fill_n(leads, picks.size(), 0.0);
  } else {
    scratch.values.resize(points.cols() + simd::kMaxLanes);
    points.data.visit_sparse([&](const auto& view) {
      using T = typename std::decay_t<decltype(view)>::Value;
      using Index = std::decay_t<decltype(*view.columns)>;
      simd::kernels<simd::SparseScreenKernels<T, Index>>().screen(
          {view.values, view.columns, view.row_starts, points.subset.empty() ? nullptr : points.subset.data(),
           points.scales, first, picks.data(), picks.size()},
          {screen_.data(), screen_norms_.data(), norms_.size()}, scratch.values.data(), labels, leads);
    });
  }
  for (std::size_t i = 0; i < picks.size(); ++i) {
    if (leads[i] > 0) continue;
    points.read(first + picks[i], scratch.row);
    labels[i] = static_cast<std::int32_t>(nearest(scratch.row, scratch.squares).position);
  }
}

bool SparseCenters::is_screened(double row_norm) const {
  return !screen_.empty() && row_norm < kLargestFloatNorm;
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
  const auto dots = [&](const auto* by_column) {
    simd::kernels<simd::SparseKernels<std::decay_t<decltype(*by_column)>>>().dots(
        row.columns.data(), row.values.data(), row.values.size(), by_column, count, out.data());
  };
  if (is_screened(row_norm)) {
    dots(screen_.data());
  } else if (screen_.empty() && !by_column_.empty()) {
    dots(by_column_.data());
  } else {
    for (std::size_t center = 0; center < count; ++center) out[center] = dot(row, center);
  }
  for (std::size_t center = 0; center < count; ++center)
    out[center] = row_norm + norms_[center] - 2 * out[center];
}

double SparseCenters::mend(double expanded, const SparseRow& row, double row_norm, std::size_t center) const {
  const double least = kLeastShare * (row_norm + norms_[center]);
  if (expanded > least) return expanded;
  const double square = by_differences(row, center);
  return square > least * kWideShare ? square : reference(row, center);
}

}  // namespace covey
