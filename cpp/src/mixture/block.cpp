#include "mixture/block.hpp"

#include <algorithm>
#include <type_traits>
#include <utility>

#include "core/checks.hpp"
#include "simd/moment_kernels.hpp"

namespace covey {
namespace {

constexpr std::size_t kLongRow = 48;

double* room_in(Buffer<double>& buffer, std::size_t size) {
  if (buffer.size() < size) buffer = Buffer<double>(size);
  return buffer.data();
}

std::size_t padded_stride(std::size_t cols) { return round_up(cols, simd::kMomentPadding); }

}  // namespace

BlockShape::BlockShape(std::size_t component_count, std::size_t cols, bool is_by_column)
    : components(component_count), keeps_rows(is_by_column && cols >= kLongRow) {
  // With few columns the table is most of the traffic, so it should stay in the first-level cache. With many,
  // a component needs enough rows in a block to pay for fetching its moments.
  const std::size_t most = keeps_rows ? std::clamp<std::size_t>(24576 / cols, 24, 192)
                           : cols < 8 ? std::clamp<std::size_t>(3072 / components, 96, 384)
                                      : 192;
  rows = most / simd::kRowMultiple * simd::kRowMultiple;
}

bool RowBlock::load(const DataView& points, std::size_t begin, std::size_t limit, const BlockShape& shape) {
  const std::size_t end = std::min(limit, begin + shape.rows);
  first = begin;
  count_ = end - begin;
  const std::size_t cols = points.cols();
  const std::size_t padded = round_up(count_, simd::kRowMultiple);
  const std::size_t stride = padded | 8;  // an odd number of cache lines, which spreads over the cache's sets
  tiles = {nullptr, padded, cols};
  table = {room_in(table_values_, shape.components * stride), stride, shape.components, padded};
  room_in(factors, padded);
  room_in(peaks, padded);
  // Kernels for rows leave the table's padding as it is.
  for (std::size_t c = 0; shape.keeps_rows && count_ < padded && c < shape.components; ++c)
    std::fill_n(&at(c, count_), padded - count_, 0.0);
  return points.visit([&](const auto& view) {
    using Value = typename std::decay_t<decltype(view)>::Value;
    constexpr std::size_t kType = std::is_same_v<Value, float> ? 0 : 1;
    const bool is_one_run =
        view.has_contiguous_rows() && view.row_stride == static_cast<std::ptrdiff_t>(cols);
    const std::size_t next = is_one_run ? std::min(count_, view.rows - end) : 0;
    upcoming = {reinterpret_cast<const char*>(view.row(next > 0 ? end : 0)), next * cols * sizeof(Value)};
    if (shape.keeps_rows) {
      const auto rows = std::get<kType>(readers_).read({points}, begin, end, limit);
      double* copy = room_in(spare_values_, padded * padded_stride(cols));
      padded_rows_ = copy;
      return std::get<kType>(std::pair(kernels_->copy_floats, kernels_->copy_doubles))(
          {rows.data, rows.stride, 1, count_, cols}, kLargestValue, padded_stride(cols), copy);
    }
    padded_rows_ = nullptr;
    if constexpr (std::is_same_v<Value, double>) {
      if (is_one_run && cols == padded_stride(cols)) padded_rows_ = view.row(begin);
    }
    tiles.values = room_in(tile_values_, padded * cols);
    return std::get<kType>(std::pair(kernels_->load_floats, kernels_->load_doubles))(
        {view.row(begin), view.row_stride, view.col_stride, count_, cols}, kLargestValue, tiles);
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

MatrixView<double> RowBlock::rows() {
  const std::size_t stride = padded_stride(tiles.cols);
  if (padded_rows_ == nullptr) {
    kernels_->unload_tiles(tiles, stride, room_in(spare_values_, tiles.rows * stride));
    padded_rows_ = spare_values_.data();
  }
  return {padded_rows_, count_, tiles.cols, static_cast<std::ptrdiff_t>(stride)};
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
