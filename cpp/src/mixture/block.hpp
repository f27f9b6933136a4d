// A cache-sized run of rows, and a number for each of them and each component. This is all that a thread ever
// holds of the rows-by-components table.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "core/buffer.hpp"
#include "core/team.hpp"
#include "covey/views.hpp"
#include "search/frame.hpp"
#include "search/points.hpp"
#include "search/rest.hpp"
#include "simd/density_kernels.hpp"

namespace covey {

/// How rows are cut into blocks, for any instruction set and number of threads.
struct BlockShape {
  /// `is_by_column` says that the work on a row needs no products of one column with another.
  BlockShape(std::size_t component_count, std::size_t cols, bool is_by_column);

  std::size_t components;
  /// Long rows stay rows. Others are laid across the lanes, as tiles.
  bool keeps_rows;
  std::size_t rows;
};

class RowBlock {
 public:
  /// What a ComponentScreen works in.
  struct ScreenScratch {
    FramedBuffer expanded;
    Buffer<float> bounds;
    Buffer<std::uint32_t> promising, rows, components;
    Rest rest;
  };

  /// Takes a block of the rows from `begin` to `limit`, of the same points each time. Returns false if one
  /// holds a value that `check_values` would refuse.
  bool load(const DataView& points, std::size_t begin, std::size_t limit, const BlockShape& shape);

  std::size_t count() const { return count_; }
  double& at(std::size_t component, std::size_t row) const {
    return table.values[component * table.stride + row];
  }

  /// Turns the table from scores into terms, as `DensityKernels::exponentiate` says.
  void exponentiate(double floor);

  /// After that, folds the rows' weights into their factors, and returns the rows' log-likelihood. `given` is
  /// null or holds the weights of all the rows, which count `scale` times.
  double weigh(const double* given, double scale);

  /// The rows, padded with zeros to whole vectors. If they come from tiles, they take the room of
  /// `spare_tiles`.
  MatrixView<double> rows();

  /// Room for the tiles in other coordinates.
  simd::RowTiles spare_tiles();

  std::size_t first = 0;   ///< the number of the first row
  simd::RowTiles tiles{};  ///< unless the shape keeps rows
  simd::ComponentTable table{};
  simd::Upcoming upcoming{};
  /// A row's responsibilities are its terms times its factor.
  Buffer<double> factors;
  Buffer<double> peaks;
  Buffer<double> weights;  ///< 0 for the padding
  ScreenScratch screen;

 private:
  const simd::DensityKernels* kernels_ = &simd::kernels<simd::DensityKernels>();
  std::size_t count_ = 0;
  const double* padded_rows_ = nullptr;  // null while there are only tiles
  Buffer<double> tile_values_, spare_values_, table_values_;
  std::pair<RowReader<float>, RowReader<double>> readers_;
};

/// How to cut `rows` rows into tasks of whole blocks, when a row costs `cost` multiply-adds and a task has a
/// fixed cost equal to `least` rows.
Blocks mixture_tasks(std::size_t rows, std::size_t block_rows, std::size_t cost, std::size_t least);

/// For a row whose scores have all overflowed.
[[noreturn]] void refuse_distant_row(std::size_t row);

}  // namespace covey
