#include "kmeans/assigned_rows.hpp"

#include <algorithm>
#include <cmath>

#include "core/polling.hpp"
#include "search/center_distances.hpp"
#include "search/row_pairs.hpp"

namespace covey {
namespace {

// Leaves out the columns in which only rounding separates the rows.
double squared_gap(const Points& points, std::size_t a, std::size_t b, RowPair& pair) {
  pair.read(points.data, points.source_of(a), points.data, points.source_of(b));
  double sum = 0;
  for (std::size_t j = 0; j < pair.size(); ++j) {
    const double value = pair.a()[j] * points.scale(a);
    const double gap = value - pair.b()[j] * points.scale(b);
    if (std::abs(gap) > 0x1p-46 * std::abs(value)) sum += gap * gap;
  }
  return sum;
}

// One large column makes a cluster's noise large, which can hide all its spread in the others. That spread is
// real, and the noise is cleared, if the rows lie as far from each other as from their centre.
void clear_needless_noise(const Points& points, const Weights& weights, const std::int32_t* clusters,
                          const Buffer<double>& squares, std::vector<double>& noise, Team& team) {
  std::vector<std::pair<double, std::size_t>> farthest(noise.size());
  for_each_polling(squares.size(), team, [&](std::size_t row) {
    if (weights[row] > 0 && squares[row] > farthest[clusters[row]].first)
      farthest[clusters[row]] = {squares[row], row};
  });
  RowPair pair;
  const std::size_t poll_every = rows_per_task(8 * points.values_per_row());
  for (std::size_t row = 0; row < squares.size(); ++row) {
    if (row % poll_every == 0) team.poll();
    const auto [square, far_row] = farthest[clusters[row]];
    double& limit = noise[clusters[row]];
    if (weights[row] > 0 && square > 0 && square <= limit &&
        2 * squared_gap(points, row, far_row, pair) > square)
      limit = 0;
  }
}

}  // namespace

void LeastKeys::add(double key, std::size_t row) {
  if (heap_.size() == count_) {
    std::pop_heap(heap_.begin(), heap_.end());
    heap_.pop_back();
  }
  heap_.emplace_back(key, row);
  std::push_heap(heap_.begin(), heap_.end());
}

std::vector<ListedRow> LeastKeys::list(const Points& points, const Weights& weights,
                                       const std::int32_t* labels) && {
  std::sort_heap(heap_.begin(), heap_.end());
  std::vector<ListedRow> listed;
  listed.reserve(heap_.size());
  for (const auto& [key, row] : heap_)
    listed.push_back({key, row, labels != nullptr ? labels[row] : 0, weights[row], points.take({row})});
  return listed;
}

void LocalRows::add_all(ClusterTotals& totals, const std::vector<Relocation>& relocations) {
  if (relocations.empty()) return totals.move_all(points_, weights_, nullptr, labels().data(), team_);
  std::vector<std::int32_t> relabelled = labels();
  for (const auto& [row, cluster] : relocations) relabelled[row] = cluster;
  totals.move_all(points_, weights_, nullptr, relabelled.data(), team_);
}

std::vector<ListedRow> LocalRows::farthest(std::size_t count, std::vector<double> noise) {
  const std::int32_t* clusters = labels().data();
  const Buffer<double> squares = CenterDistances(points_, centers_, team_).to_own(clusters, team_);
  clear_needless_noise(points_, weights_, clusters, squares, noise, team_);
  LeastKeys least(count);
  for (std::size_t row = 0; row < squares.size(); ++row) {
    if (least.admits(-squares[row]) && weights_[row] > 0 && squares[row] > noise[clusters[row]])
      least.add(-squares[row], row);
  }
  return std::move(least).list(points_, weights_, clusters);
}

}  // namespace covey
