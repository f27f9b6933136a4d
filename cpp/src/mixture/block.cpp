#include "mixture/block.hpp"

#include <algorithm>
#include <type_traits>

#include "core/checks.hpp"
#include "simd/moment_kernels.hpp"

namespace covey {
namespace {

double* room_in(Buffer<double>& buffer, std::size_t size) {
  if (buffer.size() < size) buffer = Buffer<double>(size);
  return buffer.data();
}

}  // namespace

std::size_t RowBlock::capacity(std::size_t components, std::size_t cols) {
  // With few columns the table is most of the traffic, so it should stay in the first-level cache. With many,
  // a component needs enough rows in a block to pay for fetching its moments.
  const std::size_t rows = cols < 8 ? std::clamp<std::size_t>(3072 / components, 96, 384) : 192;
  return rows / simd::kRowMultiple * simd::kRowMultiple;
}

bool RowBlock::load(const DataView& points, std::size_t begin, std::size_t end, std::size_t components) {
  first = begin;
  count_ = end - begin;
  const std::size_t cols = points.cols();
  const std::size_t padded = round_up(count_, simd::kRowMultiple);
  const std::size_t stride = padded | 8;  // an odd number of cache lines, which spreads over the cache's sets
  tiles = {room_in(tile_values_, padded * cols), padded, cols};
  table = {room_in(table_values_, components * stride), stride, components, padded};
  room_in(factors, padded);
  room_in(peaks, padded);
  return points.visit([&](const auto& view) {
    const bool is_one_run =
        view.has_contiguous_rows() && view.row_stride == static_cast<std::ptrdiff_t>(cols);
    const std::size_t next = is_one_run ? std::min(count_, view.rows - end) : 0;
    upcoming = {reinterpret_cast<const char*>(view.row(next > 0 ? end : 0)), next * cols * sizeof *view.data};
    if constexpr (std::is_same_v<decltype(view.data), const float*>) {
      rows_in_place_ = nullptr;
      return kernels_->load_floats({view.row(begin), view.row_stride, view.col_stride, count_}, kLargestValue,
                                   tiles);
    } else {
      rows_in_place_ = is_one_run && cols % simd::kMomentPadding == 0 ? view.row(begin) : nullptr;
      return kernels_->load_doubles({view.row(begin), view.row_stride, view.col_stride, count_},
                                    kLargestValue, tiles);
    }
  });
}

void RowBlock::exponentiate(double floor) {
  kernels_->exponentiate(table, floor, factors.data(), peaks.data());
}

double RowBlock::weigh(const double* given, double scale) {
  double* scaled = room_in(weights, table.rows);
  if (given == nullptr) {
    std::fill_n(scaled, count_, 1.0);
  } else {
    std::transform(given + first, given + first + count_, scaled,
                   [&](double weight) { return weight * scale; });
  }
  std::fill(scaled + count_, scaled + table.rows, 0.0);
  return kernels_->weigh(scaled, given == nullptr, peaks.data(), table.rows, factors.data());
}

MatrixView<double> RowBlock::padded_rows() {
  if (rows_in_place_ != nullptr) return {rows_in_place_, count_, tiles.cols};
  const std::size_t stride = round_up(tiles.cols, simd::kMomentPadding);
  kernels_->unload_tiles(tiles, stride, room_in(spare_values_, tiles.rows * stride));
  return {spare_values_.data(), count_, stride};
}

simd::RowTiles RowBlock::spare_tiles() {
  return {room_in(spare_values_, tiles.rows * tiles.cols), tiles.rows, tiles.cols};
}

Blocks mixture_tasks(std::size_t rows, std::size_t block_rows, std::size_t cost, std::size_t least) {
  constexpr std::size_t kAmpleTasks = 64;
  const std::size_t worthwhile = rows_per_task(cost / 4);
  const std::size_t size = std::max({worthwhile, least, std::min(rows / kAmpleTasks, 16 * least)});
  return {rows, round_up(ceil_div(rows, std::max<std::size_t>(1, rows / size)), block_rows)};
}

void refuse_distant_row(std::size_t row) {
  refuse("Row ", row, " is so far from every component that its squared distance overflows. Increase ",
         "reg_covar or scale the data.");
}

}  // namespace covey
