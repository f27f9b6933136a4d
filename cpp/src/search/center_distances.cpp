#include "search/center_distances.hpp"

#include <numeric>

#include "search/nearest.hpp"

namespace covey {
namespace {

Buffer<float>& room_for(float, CenterDistances::Scratch& scratch) { return scratch.floats; }
Buffer<double>& room_for(double, CenterDistances::Scratch& scratch) { return scratch.doubles; }

// Scattered rows of a matrix whose rows are not contiguous.
template <class T>
simd::PickedRows<T> gather(const Points& points, const MatrixView<T>& view, std::size_t first,
                           const std::uint32_t* picks, std::size_t count, CenterDistances::Scratch& scratch) {
  Buffer<T>& values = room_for(T{}, scratch);
  values.resize(count * view.cols);
  gather_rows(view.slice(first, view.rows), picks, count, values.data());
  scratch.scales.resize(count);
  for (std::size_t i = 0; i < count; ++i) scratch.scales[i] = points.scale(first + picks[i]);
  simd::PickedRows<T> rows = simd::pick_all(MatrixView<T>{values.data(), count, view.cols});
  rows.scales = scratch.scales.data();
  return rows;
}

}  // namespace

CenterDistances::CenterDistances(const Points& points, const Matrix<double>& centers, Team& team,
                                 bool against_all)
    : points_(points), centers_(centers), sparse_(centers) {
  if (points.data.is_sparse())
    sparse_.refresh(against_all ? points.rows() * points.values_per_row() : 0, team);
}

void CenterDistances::to_own(std::size_t first, const std::uint32_t* picks, std::size_t count,
                             const std::int32_t* labels, double* out, Scratch& scratch) const {
  if (count == 0) return;
  if (points_.data.is_sparse()) {
    for (std::size_t i = 0; i < count; ++i) {
      points_.read(first + (picks != nullptr ? picks[i] : i), scratch.row);
      out[i] = sparse_.to_one(scratch.row, labels != nullptr ? labels[i] : 0);
    }
    return;
  }
  points_.data.visit([&](const auto& view) {
    using T = typename std::decay_t<decltype(view)>::Value;
    Buffer<T>& room = room_for(T{}, scratch);
    const simd::PickedRows<T> rows =
        picks == nullptr             ? points_.block(first, first + count, room)
        : view.has_contiguous_rows() ? simd::pick_from(points_.block(first, view.rows, room), picks, count)
                                     : gather(points_, view, first, picks, count, scratch);
    simd::kernels<simd::CenterKernels<T>>().squared_to_own(rows, centers_.values.data(), labels, out);
  });
}

double CenterDistances::error() const {
  return static_cast<double>(points_.cols() + 8) * 0x1p-50 * (points_.data.is_sparse() ? 1e5 : 1);
}

Buffer<double> CenterDistances::to_own(const std::int32_t* labels, Team& team) const {
  Buffer<double> squares(points_.rows());
  PerWorker<Scratch> scratches(team.size());
  team.for_blocks(blocks(), [&](std::size_t begin, std::size_t end, std::size_t worker) {
    to_own(begin, nullptr, end - begin, labels != nullptr ? labels + begin : nullptr, squares.data() + begin,
           scratches[worker]);
  });
  return squares;
}

double CenterDistances::inertia(const std::int32_t* labels, const Weights& weights, Team& team) const {
  PerWorker<Scratch> scratches(team.size());
  return team.sum(blocks(), [&](std::size_t begin, std::size_t end, std::size_t worker) {
    Buffer<double>& squares = scratches[worker].lanes;
    squares.resize(end - begin);
    to_own(begin, nullptr, end - begin, labels + begin, squares.data(), scratches[worker]);
    return weights.weighted_sum(squares.data(), begin, end);
  });
}

double CenterDistances::reference(std::size_t row, std::size_t center, Scratch& scratch) const {
  if (!points_.data.is_sparse())
    return squared_distance(points_.take({row}).row(0), centers_.row(center), centers_.cols);
  points_.read(row, scratch.row);
  return sparse_.reference(scratch.row, center);
}

void CenterDistances::nearest_two(std::size_t begin, std::size_t end, simd::ExactNearest* out,
                                  Scratch& scratch) const {
  if (points_.data.is_sparse()) {
    for (std::size_t row = begin; row < end; ++row) {
      points_.read(row, scratch.row);
      out[row - begin] = sparse_.nearest(scratch.row, scratch.lanes);
    }
    return;
  }
  with_value_type(points_.data, [&](auto zero) {
    exact_nearest(points_.block(begin, end, room_for(zero, scratch)), centers_, nullptr, centers_.rows,
                  scratch.lanes, out);
  });
}

}  // namespace covey
