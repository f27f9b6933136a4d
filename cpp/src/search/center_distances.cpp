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

// Calls `body(kernels, rows)` for some dense rows.
template <class Body>
void with_rows(const Points& points, std::size_t first, const std::uint32_t* picks, std::size_t count,
               CenterDistances::Scratch& scratch, const Body& body) {
  points.data.visit([&](const auto& view) {
    using T = typename std::decay_t<decltype(view)>::Value;
    const auto& kernels = simd::kernels<simd::CenterKernels<T>>();
    Buffer<T>& room = room_for(T{}, scratch);
    if (picks == nullptr) return body(kernels, points.block(first, first + count, room));
    if (!view.has_contiguous_rows()) return body(kernels, gather(points, view, first, picks, count, scratch));
    body(kernels, simd::pick_from(points.block(first, view.rows, room), picks, count));
  });
}

}  // namespace

CenterDistances::CenterDistances(const Points& points, const Matrix<double>& centers, Team& team,
                                 bool against_all)
    : points_(points), centers_(centers), sparse_(centers, SparseCenters::Use::distances) {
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
  with_rows(points_, first, picks, count, scratch, [&](const auto& kernels, const auto& rows) {
    kernels.squared_to_own(rows, centers_.values.data(), labels, out);
  });
}

void CenterDistances::nearer_of_pair(std::size_t first, const std::uint32_t* picks, std::size_t count,
                                     const std::int32_t* labels, std::int32_t* sides, double* leads,
                                     Scratch& scratch) const {
  double to_first[kLargestPairBatch];
  double to_second[kLargestPairBatch];
  double* const squares[] = {to_first, to_second};
  const auto pair_of = [&](std::size_t i) -> std::size_t { return labels != nullptr ? labels[i] : 0; };
  double error = summation_error(points_.cols());
  if (points_.data.is_sparse()) {
    error /= SparseCenters::kLeastShare;
    for (std::size_t i = 0; i < count; ++i) {
      points_.read(first + picks[i], scratch.row);
      for (const int side : {0, 1}) squares[side][i] = sparse_.to_one(scratch.row, pair_of(i) + side);
    }
  } else {
    with_rows(points_, first, picks, count, scratch, [&](const auto& kernels, const auto& rows) {
      kernels.squared_to_pair(rows, centers_.values.data(), labels, squares);
    });
  }
  for (double* values : squares) std::fill(values + count, values + round_up(count, simd::kMaxLanes), 0.0);
  simd::kernels<simd::CenterKernels<double>>().compare(squares, count, error, sides, leads);
  for (std::size_t i = 0; i < count; ++i) {
    if (leads[i] > 0) continue;
    const std::size_t row = first + picks[i];
    sides[i] = reference(row, pair_of(i) + 1, scratch) < reference(row, pair_of(i), scratch) ? 1 : 0;
  }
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
  if (points_.data.is_sparse()) {
    points_.read(row, scratch.row);
    return sparse_.reference(scratch.row, center);
  }
  // Two equal centres send every row here, so nothing is allocated.
  scratch.lanes.resize(centers_.cols);
  points_.data.visit([&](const auto& view) {
    for (std::size_t j = 0; j < view.cols; ++j) scratch.lanes[j] = view(row, j) * points_.scale(row);
  });
  return squared_distance(scratch.lanes.data(), centers_.row(center), centers_.cols);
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
