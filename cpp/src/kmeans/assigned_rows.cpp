#include "kmeans/assigned_rows.hpp"

#include <algorithm>

#include "search/center_distances.hpp"

namespace covey {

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

std::vector<ListedRow> LocalRows::farthest(std::size_t count, const std::vector<double>& noise) {
  const std::int32_t* clusters = labels().data();
  const Buffer<double> squares = CenterDistances(points_, centers_, team_).to_own(clusters, team_);
  LeastKeys least(count);
  for (std::size_t row = 0; row < squares.size(); ++row) {
    if (least.admits(-squares[row]) && weights_[row] > 0 && squares[row] > noise[clusters[row]])
      least.add(-squares[row], row);
  }
  return std::move(least).list(points_, weights_, clusters);
}

}  // namespace covey
