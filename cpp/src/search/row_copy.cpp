#include "search/row_copy.hpp"

#include <tuple>
#include <type_traits>

#include "core/machine.hpp"
#include "core/rows.hpp"
#include "simd/center_kernels.hpp"

namespace covey {

template <class T>
void write_in_c_order(const MatrixView<T>& rows, T* out) {
  if (rows.row_stride != 1 || rows.cols < simd::kMaxLanes / 2) return copy_rows(rows, 0, rows.rows, out);
  const MatrixView<T> columns{rows.data, rows.cols, rows.rows, rows.col_stride};
  simd::kernels<simd::CenterKernels<T>>().transpose(simd::pick_all(columns), out, rows.cols);
}

template void write_in_c_order(const MatrixView<float>&, float*);
template void write_in_c_order(const MatrixView<double>&, double*);

DataView RowCopy::of(const DataView& points, Team& team) {
  if (points.is_sparse() || has_contiguous_rows(points)) return points;
  return points.visit([&](const auto& view) -> DataView {
    using T = typename std::decay_t<decltype(view)>::Value;
    auto& copy = std::get<Buffer<T>&>(std::tie(floats_, doubles_));
    copy.resize(view.rows * view.cols);
    team.for_blocks({view.rows, round_up(rows_per_task(view.cols), 16)},
                    [&](std::size_t begin, std::size_t end, std::size_t) {
                      write_in_c_order(view.slice(begin, end), copy.data() + begin * view.cols);
                    });
    return MatrixView<T>{copy.data(), view.rows, view.cols};
  });
}

DataView RowCopy::if_room(const DataView& points, Team& team) {
  if (points.is_sparse() || has_contiguous_rows(points)) return points;
  // The input, this copy and the caller's own may then take half of the memory.
  const double bytes = static_cast<double>(points.rows() * points.cols()) * (points.is_float32() ? 4 : 8);
  return fits_in_memory(6 * bytes) ? of(points, team) : points;
}

}  // namespace covey
