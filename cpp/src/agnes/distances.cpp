#include "agnes/distances.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <type_traits>

#include "core/checks.hpp"
#include "core/rows.hpp"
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

std::size_t start_in_condensed(std::size_t i, std::size_t rows) { return i * (2 * rows - i - 1) / 2; }

bool all_within(const double* values, std::size_t count, double least) {
  return simd::kernels<simd::LinkageKernels>().all_within(values, count, least, kLargestValue);
}

// Checks the distances from row `i` to the rows in `to`.
void check_run(std::size_t i, RowRange to, const double* values, double least) {
  if (all_within(values, to.size(), least)) return;
  std::size_t bad = 0;
  while (all_within(values + bad, 1, least)) ++bad;
  refuse("The distance between rows ", i, " and ", to.begin + bad, " is ", values[bad],
         ", but distances must be finite values from ", least, " to ", kLargestValue, ".");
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
      rows_(rows_of_condensed(condensed)),
      scratch_(team.size()) {
  check_condensed(allows_negative ? -kLargestValue : 0);
}

void Distances::check_condensed(double least) {
  std::atomic<bool> is_sound{true};
  team_.for_blocks({given_.cols(), rows_per_task(1)}, [&](std::size_t begin, std::size_t end, std::size_t) {
    Buffer<double> copy;
    const double* values = given_.visit([&](auto view) {
      view.data += static_cast<std::ptrdiff_t>(begin) * view.col_stride;
      view.cols = end - begin;
      return contiguous_rows(view, 0, 1, copy).data;
    });
    if (!all_within(values, end - begin, least)) is_sound = false;
  });
  if (is_sound) return;
  std::vector<double> row(rows_);
  for (std::size_t i = 0; i + 1 < rows_; ++i) {
    read_given(i, {i + 1, rows_}, row.data());
    check_run(i, {i + 1, rows_}, row.data(), least);
    team_.poll();
  }
}

void Distances::read_given(std::size_t i, RowRange to, double* out) const {
  const std::size_t first = is_condensed_ ? start_in_condensed(i, rows_) + (to.begin - i - 1) : to.begin;
  given_.visit([&](const auto& view) {
    const auto* values =
        view.row(is_condensed_ ? 0 : i) + static_cast<std::ptrdiff_t>(first) * view.col_stride;
    if (view.col_stride == 1) return static_cast<void>(std::copy_n(values, to.size(), out));
    for (std::size_t j = 0; j < to.size(); ++j)
      out[j] = values[static_cast<std::ptrdiff_t>(j) * view.col_stride];
  });
}

std::vector<const double*> Distances::rows_in_place() const {
  if (tiles_ || given_.is_float32() || !picked_.empty() || rows_ <= 2 * simd::kSlotBlock) return {};
  const auto view = given_.visit([](const auto& given) -> MatrixView<double> {
    if constexpr (std::is_same_v<decltype(given), const MatrixView<double>&>) return given;
    return {};
  });
  if (view.col_stride != 1 || (!is_condensed_ && view.row_stride < static_cast<std::ptrdiff_t>(rows_)))
    return {};
  std::vector<const double*> rows(rows_);
  for (std::size_t i = 0; i < rows_; ++i)
    rows[i] = is_condensed_ ? view.data + start_in_condensed(i, rows_) - (i + 1) : view.row(i);
  return rows;
}

void Distances::write_source(RowRange from, RowRange to, double* out, std::size_t stride,
                             std::size_t worker) {
  if (tiles_) tiles_->reduced(from, to, out, stride, scratch_[worker]);
  if (tiles_ && geometry_.has_norm()) return;
  for (std::size_t i = from.begin; i < from.end && i + 1 < to.end; ++i, out += stride) {
    const RowRange later{std::max(to.begin, i + 1), to.end};
    double* values = out + (later.begin - to.begin);
    tiles_ ? check_run(i, later, values, -kLargestValue) : read_given(i, later, values);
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
  // Half of a tile on the diagonal is wasted, but a function for blocks may be dear to call.
  const std::size_t most = geometry_.metric().distances ? size() : round_up(ceil_div(size(), 12), 16);
  const std::size_t height = std::min(most, tile_rows());
  const std::size_t width = std::min(size(), tile_cols());
  PerWorker<Buffer<double>> tiles(team_.size());
  team_.begin_stage("distances", size());
  team_.for_blocks({size(), height}, [&](std::size_t begin, std::size_t end, std::size_t worker) {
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
