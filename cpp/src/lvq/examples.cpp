#include "lvq/examples.hpp"

#include <algorithm>
#include <limits>

#include "core/checks.hpp"
#include "core/machine.hpp"
#include "core/rows.hpp"

namespace covey {
namespace {

DataView checked(const DataView& points, Span<std::int32_t> labels, Team& team) {
  check_shape(points);
  require(labels.size() == points.rows(), "Found input variables with inconsistent numbers of samples: [",
          points.rows(), ", ", labels.size(), "]");
  require(points.rows() <= std::numeric_limits<std::uint32_t>::max(),
          "LVQ takes at most 4294967295 rows at a time: pass them in parts to partial_fit.");
  const bool is_copied = points.visit([](const auto& view) { return !view.has_contiguous_rows(); });
  const std::size_t copy_bytes = is_copied ? points.cols() * (points.is_float32() ? 4 : 8) : 0;
  require_memory(static_cast<double>(points.rows()) * static_cast<double>(12 + copy_bytes), "LVQ",
                 "Pass the rows in parts to partial_fit.");
  check_values(points, team);
  return points;
}

}  // namespace

std::size_t count_classes(Span<std::int32_t> labels, const char* name) {
  std::int32_t least = 0;
  std::int32_t greatest = 0;
  for (const std::int32_t label : labels) {
    least = std::min(least, label);
    greatest = std::max(greatest, label);
  }
  require(least >= 0, "Classes are numbered from 0, but ", name, " holds ", least, ".");
  require_memory(64.0 * greatest, "A table of the classes", "Number them from 0, without gaps.");
  return static_cast<std::size_t>(greatest) + 1;
}

Examples::Examples(const DataView& given_points, Span<std::int32_t> given_labels, Span<double> sample_weight,
                   Team& team)
    : points(checked(given_points, given_labels, team)),
      labels(given_labels),
      weights(sample_weight, points.rows()),
      order(weights.positive_rows()),
      class_sizes(count_classes(labels, "labels")) {
  points = copy_.of(points, team);
  std::size_t listed = 0;
  for (std::size_t row = 0; row < points.rows(); ++row) {
    if (row % 65536 == 65535) team.poll();
    if (weights[row] == 0) continue;
    order[listed++] = static_cast<std::uint32_t>(row);
    ++class_sizes[labels[row]];
  }
  while (class_sizes.back() == 0) class_sizes.pop_back();
}

void Examples::widen(Matrix<double>& bounds, Team& team) const {
  PerWorker<Matrix<double>> parts(team.size());
  team.for_blocks({order.size(), rows_per_task(points.cols() + 4)},
                  [&](std::size_t begin, std::size_t end, std::size_t worker) {
                    if (parts[worker].rows == 0) parts[worker] = bounds;
                    points.visit([&](const auto& view) {
                      for (std::size_t i = begin; i < end; ++i) widen_to(view.row(order[i]), parts[worker]);
                    });
                  });
  for (std::size_t worker = 0; worker < parts.size(); ++worker) {
    for (std::size_t side = 0; side < parts[worker].rows; ++side) widen_to(parts[worker].row(side), bounds);
  }
}

double Examples::typical_variance() const {
  // Two random rows lie, in square, twice the total variance apart.
  const std::size_t half = order.size() / 2;
  std::vector<double> squares(std::min<std::size_t>(half, 63));
  if (squares.empty()) return 0;
  points.visit([&](const auto& view) {
    for (std::size_t pair = 0; pair < squares.size(); ++pair) {
      const std::size_t i = pair * half / squares.size();
      squares[pair] = squared_distance(view.row(order[i]), view.row(order[i + half]), view.cols);
    }
  });
  const auto median = squares.begin() + static_cast<std::ptrdiff_t>(squares.size() / 2);
  std::nth_element(squares.begin(), median, squares.end());
  return *median / static_cast<double>(2 * points.cols());
}

}  // namespace covey
