#include "agnes/distances.hpp"

#include <algorithm>
#include <cmath>

#include "core/checks.hpp"
#include "simd/linkage_kernels.hpp"

namespace covey::hierarchy {
namespace {

constexpr std::size_t kPickedSpan = 256;

std::size_t rows_of_condensed(const DataView& condensed) {
  const std::size_t count = condensed.cols();
  require(condensed.rows() == 1 && !condensed.is_sparse(), "Condensed distances must be one dense row.");
  require(count > 0, "The number of observations cannot be determined on an empty distance matrix.");
  check_shape(condensed);
  const auto rows = static_cast<std::size_t>(std::ceil(std::sqrt(2 * static_cast<double>(count))));
  require(rows * (rows - 1) / 2 == count,
          "A condensed distance matrix holds n(n - 1)/2 values for n rows, but ", count,
          " is no such number.");
  return rows;
}

}  // namespace

Distances::Distances(const DataView& points, const Metric& metric, Team& team)
    : team_(team), geometry_(metric), rows_(points.rows()), scratch_(team.size()) {
  if (metric.kind != MetricKind::precomputed) {
    space_.emplace(points, metric, team);
    tiles_.emplace(*space_, *space_, team, Rounding::fused);
    return;
  }
  // A Space would refuse negative values, which a linkage only has to order and average.
  require(!points.is_sparse(),
          "Precomputed distances must be dense here. To merge only along a graph, pass it as connectivity.");
  check_points(points, team);
  require(points.rows() == points.cols(), "A precomputed distance matrix must be square, but X has shape (",
          points.rows(), ", ", points.cols(), ").");
  given_ = points;
}

Distances::Distances(const DataView& condensed, bool allows_negative, Team& team)
    : team_(team),
      geometry_(MetricKind::precomputed),
      given_(condensed),
      is_condensed_(true),
      least_allowed_(allows_negative ? -kInfinity : 0),
      rows_(rows_of_condensed(condensed)),
      scratch_(team.size()) {}

void Distances::check(std::size_t i, RowRange to, const double* values) const {
  const double least = std::max(least_allowed_, -kLargestValue);
  const auto is_bad = [&](double value) { return !(value >= least && value <= kLargestValue); };
  if (simd::kernels<simd::LinkageKernels>().all_within(values, to.size(), least, kLargestValue)) return;
  const double* bad = std::find_if(values, values + to.size(), is_bad);
  refuse("The distance between rows ", i, " and ", to.begin + static_cast<std::size_t>(bad - values), " is ",
         *bad, ", but distances must be finite values from ", least, " to ", kLargestValue, ".");
}

void Distances::write_source(RowRange from, RowRange to, double* out, std::size_t stride,
                             std::size_t worker) {
  if (tiles_) tiles_->reduced(from, to, out, stride, scratch_[worker]);
  if (tiles_ && geometry_.has_norm()) return;
  for (std::size_t i = from.begin; i < from.end && i + 1 < to.end; ++i, out += stride) {
    const RowRange later{std::max(to.begin, i + 1), to.end};
    double* values = out + (later.begin - to.begin);
    if (!tiles_) {
      const std::size_t row = is_condensed_ ? 0 : i;
      const std::size_t first = is_condensed_ ? i * (2 * rows_ - i - 3) / 2 + later.begin - 1 : later.begin;
      given_.visit([&](const auto& view) {
        for (std::size_t j = 0; j < later.size(); ++j) values[j] = view(row, first + j);
      });
    }
    check(i, later, values);
  }
}

void Distances::write(RowRange from, RowRange to, double* out, std::size_t stride, std::size_t worker) {
  if (picked_.empty()) return write_source(from, to, out, stride, worker);
  // Picked rows are gathered from tiles of the input, which must stay small however few are picked.
  const auto end_of_span = [&](std::size_t begin, std::size_t end) {
    const Id* first = picked_.data();
    return static_cast<std::size_t>(std::lower_bound(first + begin, first + end, first[begin] + kPickedSpan) -
                                    first);
  };
  Buffer<double> tile;
  for (RowRange a{from.begin, 0}; a.begin < from.end; a.begin = a.end) {
    a.end = end_of_span(a.begin, from.end);
    for (RowRange b{to.begin, 0}; b.begin < to.end; b.begin = b.end) {
      b.end = end_of_span(b.begin, to.end);
      const RowRange rows{picked_[a.begin], picked_[a.end - 1] + std::size_t{1}};
      const RowRange cols{picked_[b.begin], picked_[b.end - 1] + std::size_t{1}};
      tile.resize(rows.size() * cols.size());
      write_source(rows, cols, tile.data(), cols.size(), worker);
      for (std::size_t i = a.begin; i < a.end; ++i) {
        for (std::size_t j = std::max(b.begin, i + 1); j < b.end; ++j) {
          out[(i - from.begin) * stride + j - to.begin] =
              tile[(picked_[i] - rows.begin) * cols.size() + picked_[j] - cols.begin];
        }
      }
      team_.poll();
    }
  }
}

void Distances::for_each_run(const Run& body) {
  const std::size_t height = tiles_ ? tiles_->tile_rows() : is_condensed_ ? 4 : 16;
  const std::size_t width = std::min(size(), tiles_ ? tiles_->tile_cols() : 1024);
  PerWorker<Buffer<double>> tiles(team_.size());
  team_.begin_stage("distances", size());
  team_.for_blocks(
      {size(), size() <= 256 ? size() : height}, [&](std::size_t begin, std::size_t end, std::size_t worker) {
        Buffer<double>& tile = tiles[worker];
        tile.resize(height * width);
        for (RowRange from{begin, 0}; from.begin < end; from.begin = from.end) {
          from.end = std::min(end, from.begin + height);
          for (RowRange to{from.begin + 1, 0}; to.begin < size(); to.begin = to.end) {
            to.end = std::min(size(), to.begin + width);
            write(from, to, tile.data(), width, worker);
            for (std::size_t i = from.begin; i < from.end && i + 1 < to.end; ++i) {
              const std::size_t first = std::max(to.begin, i + 1);
              body(i, {first, to.end}, tile.data() + (i - from.begin) * width + (first - to.begin), worker);
            }
            team_.poll();
          }
        }
        team_.advance(end - begin);
      });
}

}  // namespace covey::hierarchy
