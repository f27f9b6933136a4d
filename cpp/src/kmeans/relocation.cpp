#include "kmeans/relocation.hpp"

#include <cmath>
#include <limits>
#include <queue>
#include <utility>

#include "search/center_distances.hpp"

namespace covey {
namespace {

// How far from a row the computed mean of its copies can be, squared, for each cluster.
std::vector<double> squared_rounding_errors(const ClusterTotals& totals, const LloydJob& job,
                                            const Matrix<double>& centers) {
  constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
  std::vector<double> squares(centers.rows);
  for (std::size_t cluster = 0; cluster < centers.rows; ++cluster) {
    const double roundings = totals.rows(cluster) + 4096;
    for (std::size_t j = 0; j < centers.cols; ++j) {
      const double summed = std::abs(centers(cluster, j) - job.origin[j]);
      const bool is_exact = summed == 0 && job.points.scales == nullptr;
      const double error = is_exact ? 0 : kEpsilon * (4 * std::abs(centers(cluster, j)) + summed * roundings);
      squares[cluster] += error * error;
    }
  }
  return squares;
}

}  // namespace

ClusterTotals with_empty_clusters_filled(const ClusterTotals& totals, const LloydJob& job,
                                         const Matrix<double>& centers, const std::int32_t* labels,
                                         Team& team) {
  std::vector<std::int32_t> empty;
  for (std::size_t cluster = 0; cluster < centers.rows; ++cluster) {
    if (totals.rows(cluster) == 0) empty.push_back(static_cast<std::int32_t>(cluster));
  }
  const Buffer<double> squares = CenterDistances(job.points, centers, team).to_own(labels, team);
  const std::vector<double> noise = squared_rounding_errors(totals, job, centers);
  std::priority_queue<std::pair<double, std::size_t>> farthest;  // by minus the square: the nearest is on top
  for (std::size_t row = 0; row < squares.size(); ++row) {
    if (farthest.size() == empty.size() && -squares[row] >= farthest.top().first) continue;
    // Relocating a row that only rounding separates from its centre would never end.
    if (job.weights[row] == 0 || squares[row] <= noise[labels[row]]) continue;
    if (farthest.size() == empty.size()) farthest.pop();
    farthest.emplace(-squares[row], row);
  }
  ClusterTotals filled = totals;
  filled.forget_changes();
  std::vector<std::int32_t> relabelled(labels, labels + squares.size());
  for (; !farthest.empty(); farthest.pop()) {
    const std::size_t row = farthest.top().second;
    relabelled[row] = empty[farthest.size() - 1];
    filled.move_row(job.points, row, job.weights[row], labels[row], relabelled[row]);
  }
  if (filled.has_cancelled()) {  // A cluster gave up an outlier.
    filled.clear();
    filled.move_all(job.points, job.weights, nullptr, relabelled.data(), team);
  }
  return filled;
}

}  // namespace covey
