#include "silhouette/centroids.hpp"

#include "search/frame.hpp"
#include "search/pair_tiles.hpp"
#include "search/sample.hpp"
#include "simd/pair_kernels.hpp"

namespace covey::silhouette {
namespace {

using simd::kPanelRows;

std::vector<double> middle_of(const Space& space) {
  const std::vector<std::size_t> picks = Frame::sample_rows(space.rows());
  Matrix<double> sample(picks.size(), space.dims());
  for (std::size_t i = 0; i < picks.size(); ++i)
    space.write_coordinates({picks[i], picks[i] + 1}, sample.row(i));
  return median_of_nine(sample);
}

}  // namespace

Centroids::Centroids(const Space& space, const Clusters& clusters, Team& team)
    : space_(space),
      origin_(middle_of(space)),
      panels_(round_up(clusters.count(), kPanelRows) * space.dims(), 0.0),
      variances_(clusters.count()) {
  const std::size_t dims = space.dims();
  const std::size_t poll_every = rows_per_task(dims);
  std::vector<double> lengths(clusters.count());
  const Blocks tasks{clusters.count(), rows_per_task(4 * dims * clusters.rows() / clusters.count())};
  team.for_blocks(tasks, [&](std::size_t begin, std::size_t end, std::size_t) {
    std::vector<double> first(dims), row(dims), sums, squares;
    for (std::size_t cluster = begin; cluster < end; ++cluster) {
      const RowRange run = clusters.positions(cluster);
      sums.assign(dims, 0);
      squares.assign(dims, 0);
      for (std::size_t i = 0; i < run.size(); ++i) {
        const std::size_t source = clusters.row_at(run.begin + i);
        space.write_coordinates({source, source + 1}, row.data());
        if (i == 0) first = row;  // Moments about a member do not cancel.
        for (std::size_t j = 0; j < dims; ++j) {
          sums[j] += row[j] - first[j];
          squares[j] += (row[j] - first[j]) * (row[j] - first[j]);
        }
        if ((i + 1) % poll_every == 0) team.poll();
      }
      double* lane = panels_.data() + (cluster - cluster % kPanelRows) * dims + cluster % kPanelRows;
      for (std::size_t j = 0; j < dims; ++j) {
        const double shift = sums[j] / clusters.size(cluster);
        lane[j * kPanelRows] = (first[j] - origin_[j]) + shift;
        lengths[cluster] += std::abs(lane[j * kPanelRows]);
        variances_[cluster] += std::max(0.0, squares[j] / clusters.size(cluster) - shift * shift);
      }
    }
  });
  slack_ = 0x1p-50 * *std::max_element(lengths.begin(), lengths.end());
}

void Centroids::measure(const double* rows, std::size_t count, Scratch& scratch, Team& team,
                        const std::function<void(std::size_t, const double*)>& body) const {
  const std::size_t dims = space_.dims();
  const std::size_t stride = round_up(variances_.size(), kPanelRows);
  const std::size_t step = round_up(ceil_div(4096, stride + dims), 8);
  scratch.rows.resize(step * dims);
  scratch.reduced.resize(step * stride);
  for (std::size_t first = 0; first < count; first += step) {
    const std::size_t size = std::min(step, count - first);
    for (std::size_t i = 0; i < size; ++i) {
      const double* row = rows + (first + i) * dims;
      std::transform(row, row + dims, origin_.begin(), scratch.rows.data() + i * dims, std::minus<>());
    }
    for (std::size_t cluster = 0; cluster < stride; cluster += kPanelRows) {
      reduced_to_panel(space_, scratch.rows.data(), size, dims, panels_.data() + cluster * dims,
                       scratch.reduced.data() + cluster, stride, Rounding::fused);
    }
    for (std::size_t i = 0; i < size; ++i) body(first + i, scratch.reduced.data() + i * stride);
    team.poll();
  }
}

}  // namespace covey::silhouette
