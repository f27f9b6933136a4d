#include "kmeans/totals.hpp"

#include <algorithm>
#include <cmath>

namespace covey {

Moves::Writer Moves::start(std::size_t most, const double* weights) {
  if (rows_.size() <= most) {
    rows_.resize(most + 1);
    from_.resize(most + 1);
    to_.resize(most + 1);
  }
  return {rows_.data(), from_.data(), to_.data(), weights};
}

ClusterTotals::ClusterTotals(std::size_t clusters, const std::vector<double>& origin)
    : origin_(&origin), totals_(clusters * width()), state_(clusters, State::unset) {}

void ClusterTotals::move_row(const Points& points, std::size_t row, double weight, std::int32_t from,
                             std::int32_t to) {
  const Matrix<double> values = points.take({row});
  std::uint32_t first = 0;
  move_rows(simd::pick_all(values.view()), Moves::Writer{&first, &from, &to, &weight, 1});
}

void ClusterTotals::move_all(const Points& points, const Weights& weights, const std::int32_t* from,
                             const std::int32_t* to, Team& team) {
  const auto left = [&](std::size_t row) { return from != nullptr ? from[row] : -1; };
  if (!points.data.is_sparse()) {
    const Blocks blocks{points.rows(), std::max(rows_per_task(points.cols()), std::size_t{1024})};
    return BlockSummaries().gather(
        blocks.number(), this, team, [&](std::size_t block, ClusterTotals* changes, std::size_t) {
          const std::size_t begin = blocks.begin(block);
          Moves storage;
          Moves::Writer moves = storage.start(blocks.size, weights.from(begin));
          for (std::uint32_t i = 0; i < blocks.end(block) - begin; ++i)
            moves.add(i, left(begin + i), to[begin + i]);
          with_value_type(points.data, [&](auto zero) {
            Buffer<decltype(zero)> copied;
            changes->move_rows(points.block(begin, blocks.end(block), copied), moves);
          });
        });
  }
  // A block's summary would be as wide as the centres. Instead each task takes some of the clusters, and
  // every cluster still gets its rows in order.
  std::vector<std::size_t> movers;
  for (std::size_t row = 0; row < points.rows(); ++row) {
    if (left(row) == to[row] || weights[row] == 0) continue;
    const std::size_t changed = changed_;
    touch(left(row), to[row]);
    if (changed_ > changed) team.poll();  // A cluster's first row clears its sums, which may be megabytes.
    movers.push_back(row);
  }
  const std::size_t tasks = std::min({team.size(), state_.size(), 1 + movers.size() / 256});
  team.for_each(tasks, [&](std::size_t task, std::size_t) {
    SparseRow stored;
    for (std::size_t i = 0; i < movers.size(); ++i) {
      if (i % 1024 == 0) team.poll();
      const std::size_t row = movers[i];
      const bool joins = to[row] % tasks == task;
      const bool leaves = left(row) >= 0 && left(row) % tasks == task;
      if (joins || leaves) points.read(row, stored);
      if (joins) add_sparse(stored, weights[row], to[row]);
      if (leaves) add_sparse(stored, -weights[row], left(row));
    }
  });
}

void ClusterTotals::absorb(ClusterTotals& changes) {
  for (const std::uint32_t cluster : changes.set_) add(cluster, changes.totals_.data() + cluster * width());
  changes.clear();
}

// The last column is positive for a cluster that has changed.
Matrix<double> ClusterTotals::table() const {
  Matrix<double> table(state_.size(), width() + 1);
  for (const std::uint32_t cluster : set_) {
    std::copy_n(totals_.data() + cluster * width(), width(), table.row(cluster));
    table(cluster, width()) = 1;
  }
  return table;
}

void ClusterTotals::absorb(const Matrix<double>& table) {
  for (std::size_t cluster = 0; cluster < state_.size(); ++cluster) {
    if (table(cluster, width()) != 0) add(cluster, table.row(cluster));
  }
}

void ClusterTotals::add(std::size_t cluster, const double* changes) {
  if (!has_changed(cluster)) mark_changed(cluster);
  double* totals = totals_.data() + cluster * width();
  std::transform(totals, totals + width(), changes, totals, std::plus<>());
}

void ClusterTotals::clear() {
  for (const std::uint32_t cluster : set_) state_[cluster] = State::unset;
  set_.clear();
  changed_ = 0;
}

void ClusterTotals::forget_changes() {
  for (const std::uint32_t cluster : set_) {
    // An emptied cluster forgets its rounding errors too.
    if (has_changed(cluster) && rows(cluster) == 0)
      std::fill_n(totals_.data() + cluster * width(), width(), 0.0);
    state_[cluster] = State::set;
  }
  changed_ = 0;
}

bool ClusterTotals::has_cancelled() const {
  constexpr double kTolerated = 4096;
  return std::any_of(set_.begin(), set_.end(), [&](std::size_t cluster) {
    if (!has_changed(cluster) || rows(cluster) == 0) return false;
    const double* sums = totals_.data() + cluster * width();
    const double needed = tally(cluster, simd::kDepartedMass) / kTolerated;
    double mass = 0;
    for (std::size_t j = 0; j < cols() && mass < needed; ++j) mass += std::abs(sums[j]);
    return mass < needed || weight(cluster) < tally(cluster, simd::kDepartedWeight) / kTolerated;
  });
}

bool ClusterTotals::may_have_lost_a_column() const {
  constexpr double kTolerated = 0x1p28;
  return std::any_of(set_.begin(), set_.end(), [&](std::size_t cluster) {
    const double* sums = totals_.data() + cluster * width();
    const double needed = tally(cluster, simd::kDepartedMass) / kTolerated;
    return rows(cluster) > 0 &&
           std::any_of(sums, sums + cols(), [&](double sum) { return std::abs(sum) < needed; });
  });
}

void ClusterTotals::write_mean(std::size_t cluster, double* mean) const {
  const double* sums = totals_.data() + cluster * width();
  const double total = weight(cluster);
  for (std::size_t j = 0; j < cols(); ++j) mean[j] = (*origin_)[j] + sums[j] / total;
}

void ClusterTotals::mark_changed(std::size_t cluster) {
  if (state_[cluster] == State::unset) {
    set_.push_back(static_cast<std::uint32_t>(cluster));
    std::fill_n(totals_.data() + cluster * width(), width(), 0.0);
  }
  state_[cluster] = State::changed;
  ++changed_;
}

// A negative weight takes the row out.
void ClusterTotals::add_sparse(const SparseRow& row, double weight, std::size_t cluster) {
  double* sums = totals_.data() + cluster * width();
  double mass = 0;
  for (std::size_t i = 0; i < row.columns.size(); ++i) {
    sums[row.columns[i]] += weight * row.values[i];
    mass += std::abs(row.values[i]);
  }
  double* tallies = sums + cols();
  tallies[simd::kWeight] += weight;
  tallies[simd::kRows] += weight > 0 ? 1 : -1;
  tallies[simd::kDepartedWeight] -= std::min(weight, 0.0);
  tallies[simd::kDepartedMass] -= std::min(weight, 0.0) * mass;
}

}  // namespace covey
