#include "search/sparse_tiles.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/floats.hpp"
#include "search/row_pairs.hpp"
#include "simd/sparse_kernels.hpp"

namespace covey {
namespace {

// A result below this share of the rows' own sums has lost too many digits.
constexpr double kCancellation = 1e-3;
// Up to this many columns, each has a list even if few are used: that is quicker than looking them up.
constexpr std::size_t kFewColumns = std::size_t{1} << 17;
constexpr std::size_t kStepsPerPoll = std::size_t{1} << 16;
constexpr std::size_t kRun = 64;
constexpr std::uint32_t kNotDense = 0xFFFFFFFF;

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
  if (from_.norm() == Norm::l2) choose_dense_lists(entries);
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  rows_.resize(starts_.back());
  values_.resize(starts_.back());
  for_each_entry(points, team, [&](std::size_t row, std::size_t column, double value) {
    const std::size_t list = list_of(column);
    if (dense_lists_ > 0 && slots_[list] != kNotDense) {
      dense_[(row / kRun * dense_lists_ + slots_[list]) * kRun + row % kRun] = summaries_[row].scaled(value);
      return;
    }
    const std::size_t at = starts_[list + 1]++;
    rows_[at] = static_cast<std::uint32_t>(row);
    values_[at] = summaries_[row].scaled(value);
  });
}

// Takes the fullest lists, whose sizes are in `starts_`, while the index grows by no more than a third.
void SparseTiles::choose_dense_lists(std::size_t entries) {
  const std::size_t rows = round_up(to_.rows(), kRun);
  std::vector<std::size_t> full;
  for (std::size_t at = 2; at < starts_.size(); ++at) {
    if (starts_[at] * 12 >= rows) full.push_back(at);
  }
  if (full.empty()) return;
  std::stable_sort(full.begin(), full.end(),
                   [&](std::size_t a, std::size_t b) { return starts_[a] > starts_[b]; });
  slots_.assign(starts_.size(), kNotDense);
  std::size_t room = 4 * entries + (std::size_t{1} << 20);
  for (const std::size_t at : full) {
    room += 12 * starts_[at];
    if (room < 8 * rows) break;
    room -= 8 * rows;
    starts_[at] = 0;
    slots_[at - 2] = static_cast<std::uint32_t>(dense_lists_++);
  }
  dense_.assign(rows * dense_lists_ + simd::kMaxLanes, 0.0);
}

void SparseTiles::write_dense_products(RowRange from, const std::vector<RowSummary>& own, RowRange to,
                                       double* out, std::size_t stride) const {
  std::vector<std::size_t> slots, starts{0};
  std::vector<double> values;
  for (std::size_t i = 0; i < from.size(); ++i) {
    for_each_value(from_.points(), from.begin + i, [&](std::size_t column, double value) {
      const std::uint32_t slot = slots_[list_of(column)];
      if (slot == kNotDense) return;
      slots.push_back(slot);
      values.push_back(own[i].scaled(value));
    });
    starts.push_back(slots.size());
  }
  const auto dots = simd::kernels<simd::SparseKernels<double>>().dots;
  for (std::size_t first = to.begin / kRun * kRun; first < to.end; first += kRun) {
    const std::size_t begin = std::max(first, to.begin);
    for (std::size_t i = 0; i < from.size(); ++i) {
      double products[kRun + simd::kMaxLanes];
      dots(slots.data() + starts[i], values.data() + starts[i], starts[i + 1] - starts[i],
           dense_.data() + first * dense_lists_, kRun, products);
      std::copy(products + (begin - first), products + std::min(kRun, to.end - first),
                out + i * stride + (begin - to.begin));
    }
    if (slots.size() > kStepsPerPoll) team_.poll();
  }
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
  std::vector<RowSummary> summaries(from.size());
  for (std::size_t i = 0; is_indexed_ && i < from.size(); ++i)
    summaries[i] = &from_ == &to_ ? summaries_[from.begin + i] : summarise(from_, from.begin + i);
  std::vector<double> other_lengths(to.size());
  for (std::size_t j = 0; j < to.size(); ++j) other_lengths[j] = summaries_[to.begin + j].length;
  if (dense_lists_ > 0) write_dense_products(from, summaries, to, out, stride);
  for (std::size_t i = from.begin; i < from.end; ++i, out += stride) {
    const RowSummary own = summaries[i - from.begin];
    if (dense_lists_ == 0) std::fill_n(out, to.size(), 0.0);
    if (is_indexed_) add_shared(i, own, to, out);
    const auto margin = [&](std::size_t j) {  // negative if too much has cancelled
      return out[j] - (kCancellation * (own.length + other_lengths[j]) + 1e-290);
    };
    std::int64_t signs = 0;  // Integer arithmetic vectorises on any processor.
    for (std::size_t j = 0; j < to.size(); ++j) {
      out[j] = own.length + other_lengths[j] - 2 * out[j];
      signs |= bit_cast<std::int64_t>(margin(j));
    }
    for (std::size_t j = 0; signs < 0 && j < to.size(); ++j) {
      if (margin(j) >= 0) continue;
      const RowSummary& other = summaries_[to.begin + j];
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
