#include "silhouette/centroids.hpp"

#include "search/pair_tiles.hpp"
#include "simd/pair_kernels.hpp"

namespace covey::silhouette {

using simd::kPanelRows;

namespace {

// One cluster's mean and variance, summed about a point.
struct Moments {
  std::vector<double> pivot, shift;
  double variance = 0;
  double squared_shift = 0;

  void measure(const Space& space, const Clusters& clusters, std::size_t cluster, Team& team) {
    const std::size_t dims = space.dims();
    const std::size_t poll_every = rows_per_task(dims);
    const RowRange run = clusters.positions(cluster);
    std::vector<double> row(dims), squares(dims);
    shift.assign(dims, 0);
    for (std::size_t i = 0; i < run.size(); ++i) {
      const std::size_t source = clusters.row_at(run.begin + i);
      space.write_coordinates({source, source + 1}, row.data());
      for (std::size_t j = 0; j < dims; ++j) {
        shift[j] += row[j] - pivot[j];
        squares[j] += (row[j] - pivot[j]) * (row[j] - pivot[j]);
      }
      if ((i + 1) % poll_every == 0) team.poll();
    }
    variance = squared_shift = 0;
    for (std::size_t j = 0; j < dims; ++j) {
      shift[j] /= clusters.size(cluster);
      squared_shift += shift[j] * shift[j];
      variance += std::max(0.0, squares[j] / clusters.size(cluster) - shift[j] * shift[j]);
    }
  }
};

// A member serves as the pivot, unless it is an outlier, about which the variance would cancel.
Moments moments_of(const Space& space, const Clusters& clusters, std::size_t cluster, Team& team) {
  Moments moments{std::vector<double>(space.dims()), {}};
  const std::size_t member = clusters.row_at(clusters.positions(cluster).begin);
  space.write_coordinates({member, member + 1}, moments.pivot.data());
  moments.measure(space, clusters, cluster, team);
  if (moments.squared_shift <= 64 * moments.variance) return moments;
  for (std::size_t j = 0; j < space.dims(); ++j) moments.pivot[j] += moments.shift[j];
  moments.measure(space, clusters, cluster, team);
  return moments;
}

}  // namespace

Centroids::Centroids(const Space& space, const Clusters& clusters, Team& team)
    : space_(space),
      panels_(round_up(clusters.count(), kPanelRows) * space.dims(), 0.0),
      variances_(clusters.count()) {
  const std::size_t dims = space.dims();
  std::vector<double> lengths(clusters.count());
  std::vector<std::vector<Remainder>> remainders(clusters.count());
  const Blocks tasks{clusters.count(), rows_per_task(4 * dims * clusters.rows() / clusters.count())};
  team.for_blocks(tasks, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t cluster = begin; cluster < end; ++cluster) {
      const Moments moments = moments_of(space, clusters, cluster, team);
      double* lane = panels_.data() + (cluster - cluster % kPanelRows) * dims + cluster % kPanelRows;
      double& variance = variances_[cluster] = moments.variance;
      for (std::size_t j = 0; j < dims; ++j) {
        const Remainder mean(cluster, j, moments.pivot[j], moments.shift[j]);
        lane[j * kPanelRows] = mean.kept;
        lengths[cluster] += std::abs(mean.kept);
        variance += mean.lost * mean.lost;
        if (mean.matters_beside(variance)) remainders[cluster].push_back(mean);
      }
    }
  });
  for (const auto& some : remainders) remainders_.insert(remainders_.end(), some.begin(), some.end());
  slack_ = 0x1p-50 * *std::max_element(lengths.begin(), lengths.end());
}

void Centroids::measure(const double* rows, std::size_t count, Buffer<double>& scratch, Team& team,
                        const std::function<void(std::size_t, double*)>& body) const {
  const std::size_t dims = space_.dims();
  const std::size_t stride = round_up(variances_.size(), kPanelRows);
  const std::size_t step = round_up(ceil_div(4096, stride + dims), 8);
  scratch.resize(step * stride);
  for (std::size_t first = 0; first < count; first += step) {
    const std::size_t size = std::min(step, count - first);
    for (std::size_t cluster = 0; cluster < stride; cluster += kPanelRows) {
      reduced_to_panel(space_, rows + first * dims, size, dims, panels_.data() + cluster * dims,
                       scratch.data() + cluster, stride, Rounding::fused);
    }
    for (std::size_t i = 0; i < size; ++i) body(first + i, scratch.data() + i * stride);
    team.poll();
  }
}

}  // namespace covey::silhouette
