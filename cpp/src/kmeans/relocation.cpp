#include "kmeans/relocation.hpp"

#include <cmath>
#include <limits>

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
                                         const Matrix<double>& centers, AssignedRows& rows) {
  std::vector<std::int32_t> empty;
  for (std::size_t cluster = 0; cluster < centers.rows; ++cluster) {
    if (totals.rows(cluster) == 0) empty.push_back(static_cast<std::int32_t>(cluster));
  }
  // Relocating a row that only rounding separates from its centre would never end.
  const std::vector<ListedRow> farthest =
      rows.farthest(empty.size(), squared_rounding_errors(totals, job, centers));
  ClusterTotals filled = totals;
  filled.forget_changes();
  std::vector<Relocation> relocations;
  for (std::size_t i = farthest.size(); i-- > 0;) {
    const ListedRow& far = farthest[i];
    relocations.push_back({far.row, empty[i]});
    filled.move_row({far.values}, 0, far.weight, far.cluster, empty[i]);
  }
  // A cluster may have given up an outlier.
  if (filled.has_cancelled() || (!relocations.empty() && filled.may_have_lost_a_column())) {
    filled.clear();
    rows.add_all(filled, relocations);
  }
  return filled;
}

}  // namespace covey
