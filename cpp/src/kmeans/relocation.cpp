#include "kmeans/relocation.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace covey {
namespace {

// How far from a row the computed mean of its copies can be, in one column.
double rounding_error(double mean, std::size_t column, double rows, const LloydJob& job) {
  const double summed = std::abs(mean - job.origin[column]);
  if (summed == 0 && job.points.scales == nullptr) return 0;
  return std::numeric_limits<double>::epsilon() * (4 * std::abs(mean) + summed * (rows + 4096));
}

std::vector<double> squared_rounding_errors(const ClusterTotals& totals, const LloydJob& job,
                                            const Matrix<double>& centers) {
  std::vector<double> squares(centers.rows);
  for (std::size_t cluster = 0; cluster < centers.rows; ++cluster) {
    for (std::size_t j = 0; j < centers.cols; ++j) {
      const double error = rounding_error(centers(cluster, j), j, totals.rows(cluster), job);
      squares[cluster] += error * error;
    }
  }
  return squares;
}

// What one large column may round can hide all of a cluster's spread in the others. This keeps the farthest
// rows whose distance from their mean comes mostly from columns where rounding cannot explain it.
std::vector<ListedRow> farthest_by_column(std::size_t count, const ClusterTotals& totals, const LloydJob& job,
                                          const Matrix<double>& centers, AssignedRows& rows) {
  std::vector<ListedRow> farthest = rows.farthest(count, std::vector<double>(centers.rows));
  if (farthest.empty()) return farthest;
  ClusterTotals fresh = totals.empty_like();  // without the traces of rows that have left
  rows.add_all(fresh, {});
  std::vector<double> mean(centers.cols);
  const auto is_rounding = [&](const ListedRow& far) {
    fresh.write_mean(far.cluster, mean.data());
    double balance = 0;
    for (std::size_t j = 0; j < mean.size(); ++j) {
      const double gap = std::abs(far.values(0, j) - mean[j]);
      balance += gap > rounding_error(mean[j], j, fresh.rows(far.cluster), job) ? gap * gap : -gap * gap;
    }
    return !(balance > 0);
  };
  farthest.erase(std::remove_if(farthest.begin(), farthest.end(), is_rounding), farthest.end());
  return farthest;
}

}  // namespace

// Rounding can undo such a relocation for ever.
bool Relocator::may_look_by_column(std::size_t empty) {
  constexpr std::size_t kPatience = 4;
  looks_without_progress_ = empty < fewest_empty_ ? 0 : looks_without_progress_ + 1;
  fewest_empty_ = std::min(fewest_empty_, empty);
  return looks_without_progress_ < kPatience;
}

ClusterTotals Relocator::with_empty_clusters_filled(const ClusterTotals& totals, const LloydJob& job,
                                                    const Matrix<double>& centers, AssignedRows& rows) {
  std::vector<std::int32_t> empty;
  for (std::size_t cluster = 0; cluster < centers.rows; ++cluster) {
    if (totals.rows(cluster) == 0) empty.push_back(static_cast<std::int32_t>(cluster));
  }
  // Relocating a row that only rounding separates from its centre would never end.
  std::vector<ListedRow> farthest =
      rows.farthest(empty.size(), squared_rounding_errors(totals, job, centers));
  if (farthest.empty() && may_look_by_column(empty.size()))
    farthest = farthest_by_column(empty.size(), totals, job, centers, rows);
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
