#include "silhouette/sorted_rows.hpp"

namespace covey::silhouette {

bool SortedRows::serves(const Space& space) {
  return space.has_coordinates() && space.norm() != Norm::lp && space.kind() != MetricKind::sqeuclidean &&
         space.kind() != MetricKind::cosine;
}

SortedRows::SortedRows(const Space& space, const Clusters& clusters, Team& team)
    : space_(space),
      clusters_(clusters),
      rows_between_polls_(round_up(rows_per_task(dims()), simd::kMaxLanes)) {
  const auto& kernels = simd::kernels<simd::DistanceSumKernels>();
  sum_ = space.is_on_globe() ? kernels.half_arcs : kernels.by_norm[static_cast<int>(space.norm())];
  require_memory(static_cast<double>(space.rows() * dims()) * sizeof(double), "The silhouette",
                 "Score a sample of the rows.");
  values_.resize(space.rows() * dims());
  team.for_blocks({space.rows(), rows_per_task(dims() + 32)},
                  [&](std::size_t begin, std::size_t end, std::size_t) {
                    for (std::size_t position = begin; position < end; ++position) {
                      const std::size_t source = clusters.row_at(position);
                      space.write_coordinates({source, source + 1}, values_.data() + position * dims());
                    }
                  });
}

double SortedRows::reduced_beyond(double distance) const {
  if (space_.is_on_globe()) return 4 * distance * distance;  // An arc is no shorter than its chord.
  return space_.reduced_from(distance);
}

std::array<double, kPanelRows> SortedRows::sums(const double* panel, std::size_t points, RowRange run,
                                                Team& team, double* row_sums) const {
  alignas(64) std::array<double, kPanelRows> point_sums{};
  for (std::size_t done = 0; done < run.size(); done += rows_between_polls_) {
    if (done > 0) team.poll();
    sum_(row(run.begin + done), std::min(rows_between_polls_, run.size() - done), dims(), panel, points,
         point_sums.data(), row_sums == nullptr ? nullptr : row_sums + done);
  }
  return point_sums;
}

}  // namespace covey::silhouette
