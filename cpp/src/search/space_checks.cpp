// What a Space refuses: the values that each metric cannot take.
#include <atomic>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "core/atomics.hpp"
#include "core/checks.hpp"
#include "core/floats.hpp"
#include "covey/errors.hpp"
#include "search/directions.hpp"
#include "search/row_pairs.hpp"
#include "search/space.hpp"

namespace covey {
namespace {

// The first row for which `is_bad` holds, or `rows`.
template <class IsBad>
std::size_t first_row_where(std::size_t rows, std::size_t cost, Team& team, const IsBad& is_bad) {
  std::atomic<std::size_t> first{rows};
  team.for_blocks({rows, rows_per_task(cost)}, [&](std::size_t begin, std::size_t end, std::size_t) {
    while (begin < end && !is_bad(begin)) ++begin;
    if (begin < end) lower_to(first, begin);
  });
  return first;
}

// Throws BadValue for the first stored value for which `is_bad(column, value)` holds.
template <class IsBad>
void refuse_values(const DataView& points, const char* problem, Team& team, const IsBad& is_bad) {
  const std::size_t row = first_row_where(points.rows(), points.cols(), team, [&](std::size_t i) {
    bool found = false;
    for_each_value(points, i, [&](std::size_t column, double value) { found |= is_bad(column, value); });
    return found;
  });
  if (row == points.rows()) return;
  for_each_value(points, row, [&](std::size_t column, double value) {
    if (is_bad(column, value)) throw BadValue(problem, row, column);
  });
}

bool is_zero_row(const DataView& points, std::size_t row) {
  if (!points.is_sparse() && points.visit([&](const auto& view) { return view(row, 0) != 0; })) return false;
  bool is_zero = true;
  for_each_value(points, row, [&](std::size_t, double value) { is_zero &= value == 0; });
  return is_zero;
}

bool is_constant_row(const DataView& points, std::size_t row) {
  return points.visit([&](const auto& view) {
    std::size_t j = 1;
    while (j < view.cols && view(row, j) == view(row, 0)) ++j;
    return j == view.cols;
  });
}

// A quick look at contiguous rows for a sign bit. Any other layout may have one.
bool may_be_negative(const DataView& points, Team& team) {
  if (points.is_sparse()) return true;
  return points.visit([&](const auto& view) {
    using Bits = std::conditional_t<sizeof *view.data == 4, std::int32_t, std::int64_t>;
    const auto has_sign = [&](std::size_t i) {
      Bits signs = 0;
      for (std::size_t j = 0; j < view.cols; ++j) signs |= bit_cast<Bits>(view.row(i)[j]);
      return signs < 0;
    };
    return !view.has_contiguous_rows() || first_row_where(view.rows, view.cols, team, has_sign) < view.rows;
  });
}

}  // namespace

Space::Space(const DataView& points, const Metric& metric, Team& team) : Geometry(metric), points_(points) {
  check_shape(points);
  require(points.rows() <= std::numeric_limits<std::int32_t>::max(), "X has ", points.rows(),
          " rows, but the most that can be searched is 2147483647.");
  require(!points.is_sparse() || (metric.kind <= MetricKind::custom && !metric.between),
          "This metric needs dense rows, but X is sparse: use .toarray().");
  if (kind() == MetricKind::nan_euclidean) {
    refuse_values(points, "Input X contains infinity or a value too large to square and sum", team,
                  [](std::size_t, double value) { return std::abs(value) > kLargestValue; });
  } else if (kind() != MetricKind::custom || !metric.accepts_nan) {
    check_values(points, team);
  }
  if (is_on_globe()) {
    require(points.cols() == 2 && !points.is_sparse(),
            "Distances on the globe need two dense columns, latitude then longitude, but X has ",
            points.cols(), points.is_sparse() ? " sparse ones." : ".");
  }
  if (kind() == MetricKind::geo) {
    refuse_values(points, "Input X contains a latitude beyond ±90 or a longitude outside -180 to 360 degrees",
                  team, [](std::size_t column, double value) {
                    return column == 0 ? std::abs(value) > 90 : value < -180 || value > 360;
                  });
  } else if (kind() == MetricKind::precomputed && may_be_negative(points, team)) {
    refuse_values(points, "Negative values in data passed to a precomputed metric: the first is", team,
                  [](std::size_t, double value) { return value < 0; });
  } else if (is_centered()) {
    const std::size_t row =
        first_row_where(rows(), 16, team, [&](std::size_t i) { return is_constant_row(points, i); });
    require(row == rows(), "Row ", row, " of X is constant, so it has no correlation: drop it.");
  } else if (kind() == MetricKind::cosine) {
    const std::size_t row =
        first_row_where(rows(), 16, team, [&](std::size_t i) { return is_zero_row(points, i); });
    if (row < rows()) refuse_zero_row("X", row);
  }
}

void Space::require_square() const {
  require(kind() != MetricKind::precomputed || rows() == points_.cols(),
          "A precomputed distance matrix must be square, but X has shape (", rows(), ", ", points_.cols(),
          ").");
}

}  // namespace covey
