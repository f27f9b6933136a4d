#include <algorithm>
#include <numeric>

#include "core/checks.hpp"
#include "core/polling.hpp"
#include "covey/bisecting_kmeans.hpp"
#include "covey/metric.hpp"
#include "search/center_distances.hpp"

namespace covey {
namespace {

constexpr std::size_t kBatchRows = CenterDistances::kLargestPairBatch;

void check_hierarchy(const DataView& points, const DataView& centers, Span<std::int32_t> children) {
  check_same_columns(points, centers);
  const auto splits = static_cast<std::int64_t>(children.size() / 2);
  bool is_whole = children.size() == centers.rows() && children.size() % 2 == 0;
  for (std::size_t side = 0; side < children.size(); ++side) {
    const std::int64_t child = children[side];
    is_whole = is_whole && (child < 0 ? -1 - child <= splits
                                      : child > static_cast<std::int64_t>(side / 2) && child < splits);
  }
  require(is_whole, "The hierarchy of splits is malformed.");
}

// Takes a batch of rows down together, a level at a time.
void descend(const CenterDistances& distances, Span<std::int32_t> children, std::size_t first,
             std::size_t count, std::int32_t* labels, CenterDistances::Scratch& scratch, Team& team) {
  std::uint32_t rows[kBatchRows];
  std::int32_t pairs[kBatchRows];
  std::int32_t sides[kBatchRows];
  double leads[kBatchRows];
  std::iota(rows, rows + count, 0);
  std::fill_n(pairs, count, 0);
  for (std::size_t level = 1; count > 0; ++level) {
    distances.nearer_of_pair(first, rows, count, pairs, sides, leads, scratch);
    std::size_t descending = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const std::int32_t child = children[pairs[i] + sides[i]];
      labels[first + rows[i]] = -1 - child;
      rows[descending] = rows[i];
      pairs[descending] = 2 * child;
      descending += child >= 0 ? 1 : 0;
    }
    count = descending;
    if (level % 64 == 0) team.poll();
  }
}

}  // namespace

std::vector<std::int32_t> bisecting_predict(const DataView& points, const Centers& split_centers,
                                            Span<std::int32_t> split_children, const Execution& execution) {
  check_shape(points);
  check_hierarchy(points, split_centers.rows, split_children);
  Team team(execution);
  const ScaledPoints scaled(points, split_centers.metric, team);
  if (scaled.scales == nullptr) check_values(points, team);
  std::vector<std::int32_t> labels = result_vector<std::int32_t>(points.rows(), team);
  if (split_children.empty()) return labels;

  const Matrix<double> centers = checked_copy(split_centers.rows, "The hierarchy");
  const CenterDistances distances(scaled, centers, team);
  PerWorker<CenterDistances::Scratch> scratches(team.size());
  const std::size_t batch = distances.pair_batch();
  const Blocks blocks{points.rows(), std::max(4 * batch, scaled.blocks(scaled.values_per_row() * 16).size)};
  const auto descend_block = [&](const CenterDistances& from, RowRange rows, std::int32_t* out,
                                 std::size_t worker) {
    for (std::size_t first = rows.begin; first < rows.end; first += batch)
      descend(from, split_children, first, std::min(batch, rows.end - first), out, scratches[worker], team);
  };
  with_value_type(points, [&](auto zero) {
    PerWorker<Buffer<decltype(zero)>> copies(team.size());
    team.for_blocks(blocks, [&](std::size_t begin, std::size_t end, std::size_t worker) {
      if (points.is_sparse()) return descend_block(distances, {begin, end}, labels.data(), worker);
      // Every level reads the rows again, so they are made contiguous once.
      const auto rows = scaled.block(begin, end, copies[worker]);
      descend_block({{view_of(rows), rows.scales}, centers, team}, {0, rows.count}, &labels[begin], worker);
    });
  });
  return labels;
}

}  // namespace covey
