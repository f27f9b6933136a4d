#include "mixture/block.hpp"

#include <algorithm>

#include "core/checks.hpp"
#include "core/rows.hpp"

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
  rows = contiguous_rows(points, begin, end, converted_);
  points.visit([&](const auto& view) {
    const bool is_one_run =
        view.has_contiguous_rows() && view.row_stride == static_cast<std::ptrdiff_t>(view.cols);
    const std::size_t next = is_one_run ? std::min(end - begin, view.rows - end) : 0;
    upcoming = {reinterpret_cast<const char*>(view.row(next > 0 ? end : 0)),
                next * view.cols * sizeof *view.data};
  });
  const std::size_t padded = round_up(end - begin, simd::kRowMultiple);
  const std::size_t stride = padded | 8;  // an odd number of cache lines, which spreads over the cache's sets
  tiles = {room_in(tile_values_, padded * rows.cols), padded, rows.cols};
  table = {room_in(table_values_, components * stride), stride, components, padded};
  room_in(factors, padded);
  room_in(log_densities, padded);
  return simd::kernels<simd::DensityKernels>().load_tiles(simd::pick_all(rows), kLargestValue, tiles);
}

void RowBlock::exponentiate(double floor) {
  simd::kernels<simd::DensityKernels>().exponentiate(table, floor, factors.data(), log_densities.data());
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
