#include "search/expanded_distances.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <type_traits>

#include "core/checks.hpp"
#include "core/rows.hpp"
#include "search/sample.hpp"
#include "simd/center_kernels.hpp"

namespace covey {
namespace {

template <class T>
constexpr T by_type(double for_float, double for_double) {
  return static_cast<T>(std::is_same_v<T, float> ? for_float : for_double);
}

// A square below this share of the two norms has lost more than three bits of a float, or six of a double.
template <class T>
constexpr T kLeastShare = by_type<T>(0x1p-3, 0x1p-6);
template <class T>
constexpr T kUnderflow = by_type<T>(1e-25, 1e-280);
template <class T>
constexpr T kLargestNorm = by_type<T>(1e37, kLargestValue* kLargestValue);

}  // namespace

template <class T>
ExpandedDistances<T>::ExpandedDistances(const MatrixView<double>& points, simd::Wanted wanted, Team& team)
    : points_(points),
      wanted_(wanted),
      origin_(points.cols),
      panels_(round_up(points.rows, kernels_.lanes) * (points.cols + 1)) {
  copy_rows(MatrixView<double>{middle_of(points).data(), 1, points.cols}, 0, 1, origin_.data());
  std::atomic<bool> in_range{true};
  const Blocks blocks{points.rows, round_up(rows_per_task(2 * points.cols), simd::kMaxLanes)};
  team.for_blocks(blocks, [&](std::size_t begin, std::size_t end, std::size_t) {
    Buffer<T> narrowed;
    if (!kernels_.pack(simd::pick_all(contiguous_rows(points, begin, end, narrowed)), origin_.data(),
                       kLargestNorm<T>, &panels_[begin * (points.cols + 1)]))
      in_range = false;
  });
  in_range_ = in_range;
}

template <class T>
simd::Expansion<T> ExpandedDistances<T>::job_for(const T* left, RowRange from, RowRange to, T* out,
                                                 std::size_t stride) const {
  return {left,     from.begin,     from.end,      panels_.data(),
          to.begin, to.end,         points_.cols,  left == panels_.data(),
          wanted_,  kLeastShare<T>, kUnderflow<T>, out,
          stride};
}

template <class T>
template <class Row>
void ExpandedDistances<T>::fill(const simd::PickedRows<Row>& rows, simd::Expansion<T> job, Scratch& scratch,
                                Team& team) const {
  const std::size_t run = points_.cols > 1024 ? 48 : 192;
  for (const std::size_t end = job.right_end; job.right_begin < end; job.right_begin += run, team.poll()) {
    job.right_end = std::min(end, job.right_begin + run);
    scratch.rows.resize(rows.count * run + 1);
    scratch.points.resize(scratch.rows.size());
    const std::size_t pairs = kernels_.multiply(job, scratch.rows.data(), scratch.points.data());
    scratch.measured_again += pairs;
    scratch.squares.resize(pairs);
    simd::kernels<simd::CenterKernels<Row>>().squared_to_own(
        simd::pick_from(rows, scratch.rows.data(), pairs), points_.row(job.right_begin),
        scratch.points.data(), scratch.squares.data());
    for (std::size_t pair = 0; pair < pairs; ++pair) {
      const double square = scratch.squares[pair];
      job.out[scratch.rows[pair] * job.stride + scratch.points[pair]] = static_cast<T>(
          wanted_ == simd::Wanted::root ? std::sqrt(square)
                                        : square * (wanted_ == simd::Wanted::square ? 1 : 0.5));
    }
    job.out += job.right_end - job.right_begin;
  }
}

template <class T>
bool ExpandedDistances<T>::write(const simd::PickedRows<T>& rows, T* out, Scratch& scratch,
                                 Team& team) const {
  scratch.panels.resize(round_up(rows.count, kernels_.lanes) * (rows.cols + 1));
  if (!in_range_ || !kernels_.pack(rows, origin_.data(), kLargestNorm<T>, scratch.panels.data()))
    return false;
  fill(rows, job_for(scratch.panels.data(), {0, rows.count}, {0, points_.rows}, out, points_.rows), scratch,
       team);
  return true;
}

template <class T>
void ExpandedDistances<T>::write_later(RowRange from, RowRange to, T* out, std::size_t stride,
                                       Scratch& scratch, Team& team) const {
  fill(simd::pick_all(points_.slice(from.begin, from.end)), job_for(panels_.data(), from, to, out, stride),
       scratch, team);
}

template class ExpandedDistances<float>;
template class ExpandedDistances<double>;

}  // namespace covey
