#include "search/sparse_tiles.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "search/row_pairs.hpp"

namespace covey {
namespace {

// A result below this share of the rows' own sums has lost too many digits.
constexpr double kCancellation = 1e-3;
// Up to this many columns, each has a list even if few are used: that is quicker than looking them up.
constexpr std::size_t kFewColumns = std::size_t{1} << 17;
constexpr std::size_t kStepsPerPoll = std::size_t{1} << 16;

// Calls `body(row, column, value)` for each value that is not zero, in row order.
template <class Body>
void for_each_entry(const DataView& points, Team& team, const Body& body) {
  for (std::size_t i = 0; i < points.rows(); ++i) {
    for_each_value(points, i, [&](std::size_t column, double value) {
      if (value != 0) body(i, column, value);
    });
    if (i % 256 == 0) team.poll();
  }
}

}  // namespace

SparseTiles::SparseTiles(const Space& from, const Space& to, Team& team)
    : from_(from),
      to_(to),
      team_(team),
      is_indexed_(from.norm() == Norm::l2 || from.norm() == Norm::l1),
      summaries_(to.rows()) {
  if (!is_indexed_) return;
  team.for_blocks({to.rows(), 1024}, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t i = begin; i < end; ++i) summaries_[i] = summarise(to, i);
  });
  build_index(team);
}

SparseTiles::RowSummary SparseTiles::summarise(const Space& space, std::size_t row) const {
  RowSummary summary;
  const bool is_cosine = space.kind() == MetricKind::cosine;
  if (is_cosine) {
    double greatest = 1e-300;
    for_each_value(space.points(), row,
                   [&](std::size_t, double value) { greatest = std::max(greatest, std::abs(value)); });
    summary.prescale = std::ldexp(1.0, -std::ilogb(greatest));
  }
  const bool is_squared = space.norm() == Norm::l2;
  for_each_value(space.points(), row, [&](std::size_t, double value) {
    summary.length += is_squared ? summary.scaled(value) * summary.scaled(value) : std::abs(value);
  });
  return is_cosine ? RowSummary{1, summary.prescale, 1 / std::sqrt(summary.length)} : summary;
}

// The last list is empty, and stands for the columns that no row uses.
std::size_t SparseTiles::list_of(std::size_t column) const {
  if (used_columns_.empty()) return column;
  const auto found = std::lower_bound(used_columns_.begin(), used_columns_.end(), column);
  return *found == column ? static_cast<std::size_t>(found - used_columns_.begin())
                          : used_columns_.size() - 1;
}

void SparseTiles::build_index(Team& team) {
  const DataView& points = to_.points();
  std::size_t entries = 0;
  for_each_entry(points, team, [&](std::size_t, std::size_t, double) { ++entries; });
  // Hashed features can have far more columns than there is room for lists.
  if (points.cols() > std::max(entries, kFewColumns)) {
    for_each_entry(points, team,
                   [&](std::size_t, std::size_t column, double) { used_columns_.push_back(column); });
    std::size_t steps = 0;
    std::sort(used_columns_.begin(), used_columns_.end(), [&](std::size_t a, std::size_t b) {
      if (++steps % kStepsPerPoll == 0) team.poll();
      return a < b;
    });
    used_columns_.erase(std::unique(used_columns_.begin(), used_columns_.end()), used_columns_.end());
    used_columns_.push_back(points.cols());
    used_columns_.shrink_to_fit();
  }
  starts_.resize((used_columns_.empty() ? points.cols() : used_columns_.size()) + 2);
  for_each_entry(points, team,
                 [&](std::size_t, std::size_t column, double) { ++starts_[list_of(column) + 2]; });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  rows_.resize(entries);
  values_.resize(entries);
  for_each_entry(points, team, [&](std::size_t row, std::size_t column, double value) {
    const std::size_t at = starts_[list_of(column) + 1]++;
    rows_[at] = static_cast<std::uint32_t>(row);
    values_[at] = summaries_[row].scaled(value);
  });
}

// Adds up half of what the shared columns take off the sum of two rows' own lengths.
void SparseTiles::add_shared(std::size_t row, const RowSummary& summary, RowRange to, double* out) const {
  const bool is_squared = from_.norm() == Norm::l2;
  for_each_value(from_.points(), row, [&](std::size_t column, double stored) {
    if (stored == 0) return;
    const double value = summary.scaled(stored);
    const std::size_t list = list_of(column);
    const std::uint32_t* end = rows_.data() + starts_[list + 1];
    const std::uint32_t* at = std::lower_bound(rows_.data() + starts_[list], end, to.begin);
    const double* other = values_.data() + (at - rows_.data());
    if (is_squared) {
      for (; at != end && *at < to.end; ++at, ++other) out[*at - to.begin] += value * *other;
    } else {
      const double sign = std::copysign(1.0, value);
      for (; at != end && *at < to.end; ++at, ++other) {
        out[*at - to.begin] += std::max(0.0, std::min(sign * value, sign * *other));
      }
    }
  });
}

void SparseTiles::reduced(RowRange from, RowRange to, double* out, std::size_t stride) const {
  RowPair pair;
  std::size_t merged = 0;
  for (std::size_t i = from.begin; i < from.end; ++i, out += stride) {
    const RowSummary own = is_indexed_ ? summarise(from_, i) : RowSummary{};
    std::fill_n(out, to.size(), 0.0);
    if (is_indexed_) add_shared(i, own, to, out);
    for (std::size_t j = 0; j < to.size(); ++j) {
      const RowSummary& other = summaries_[to.begin + j];
      const double lengths = own.length + other.length;
      out[j] = lengths - 2 * out[j];
      if (out[j] > kCancellation * lengths + 1e-290) continue;
      pair.read(from_.points(), i, to_.points(), to.begin + j);
      out[j] = reduced_length(from_.norm(), from_.p(), pair.size(), [&](std::size_t k) {
        return own.scaled(pair.a()[k]) - other.scaled(pair.b()[k]);
      });
      merged += pair.size();
      if (merged < kStepsPerPoll) continue;
      merged = 0;
      team_.poll();
    }
  }
}

}  // namespace covey
