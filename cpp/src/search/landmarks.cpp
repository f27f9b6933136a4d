#include "search/landmarks.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/floats.hpp"
#include "core/rows.hpp"

namespace covey {
namespace {

constexpr std::size_t kMostLandmarks = 32;
constexpr std::size_t kMostGroups = 32;

// Costs count the multiplications of a vector of 16 centres by one column.
double screen_cost(std::size_t centers, std::size_t cols) {
  return static_cast<double>(ceil_div(centers, simd::kMaxLanes) * (cols + 8));
}
constexpr double kVisitCost = 100;  // of taking a row into a group
constexpr double kBoundCost = 6;    // of a row's bound for a group

std::vector<std::uint32_t> count_to(std::size_t count) {
  std::vector<std::uint32_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

}  // namespace

struct Landmarks::Cover {
  Matrix<double> squares;           // from each landmark to each centre
  std::vector<std::size_t> owners;  // each centre's nearest landmark
  double first_radius = 0;          // squared
  double last_radius = 0;
};

bool Landmarks::may_pay(std::size_t rows, std::size_t centers, std::size_t cols) {
  return rows >= (cols < 32 ? 16384 : 4096) && centers >= 48 && centers <= 1 << 17 &&
         screen_cost(centers, cols) > 4 * kVisitCost;
}

Landmarks::Landmarks(const Matrix<double>& centers, bool float32_rows, Team& team)
    : groups_{centers.rows,
              round_up(std::max(ceil_div(centers.rows, kMostGroups), ceil_div(1280, centers.cols + 8)),
                       simd::kMaxLanes)},
      order_(count_to(centers.rows)) {
  const Cover cover = choose(centers, team);
  std::stable_sort(order_.begin(), order_.end(),
                   [&](std::uint32_t a, std::uint32_t b) { return cover.owners[a] < cover.owners[b]; });
  Matrix<double> gaps(groups_.number(), chosen_.size());
  for (std::size_t group = 0; group < gaps.rows; ++group) {
    const auto begin = order_.data() + groups_.begin(group);
    const auto end = order_.data() + groups_.end(group);
    std::sort(begin, end);
    for (std::size_t mark = 0; mark < gaps.cols; ++mark) {
      const double* squares = cover.squares.row(mark);
      gaps(group, mark) = squares[*std::min_element(
          begin, end, [&](std::uint32_t a, std::uint32_t b) { return squares[a] < squares[b]; })];
    }
  }
  places_ = take_rows(centers, chosen_);
  search_ = std::make_unique<NearestCenters>(places_, float32_rows, kMostLandmarks, count_to(chosen_.size()));
  search_->refresh(team);
  gaps_ = Matrix<float>(gaps.rows, gaps.cols);
  std::transform(gaps.values.begin(), gaps.values.end(), gaps_.values.begin(),
                 [&](double square) { return search_->frame().lower_bound(square); });
  pay_ = saves_time(cover, gaps);
}

// Each is the centre that is furthest from those before it. Once every clump has one, the radius collapses.
Landmarks::Cover Landmarks::choose(const Matrix<double>& centers, Team& team) {
  Cover cover{Matrix<double>(kMostLandmarks, centers.rows), std::vector<std::size_t>(centers.rows)};
  std::vector<double> least(centers.rows, kInfinity);
  for (std::size_t next = 0; chosen_.size() < kMostLandmarks;) {
    const std::size_t mark = chosen_.size();
    chosen_.push_back(next);
    double* squares = cover.squares.row(mark);
    team.for_blocks(
        {centers.rows, rows_per_task(centers.cols)}, [&](std::size_t begin, std::size_t end, std::size_t) {
          simd::kernels<simd::CenterKernels<double>>().squared_to_own(
              simd::pick_all(centers.view().slice(begin, end)), centers.row(next), nullptr, squares + begin);
        });
    double radius = 0;
    for (std::size_t center = 0; center < centers.rows; ++center) {
      cover.owners[center] = squares[center] < least[center] ? mark : cover.owners[center];
      least[center] = std::min(least[center], squares[center]);
      if (least[center] <= radius) continue;
      radius = least[center];
      next = center;
    }
    const bool has_collapsed = mark >= 2 && 16 * radius <= cover.last_radius;
    cover.last_radius = radius;
    if (mark == 0) cover.first_radius = radius;
    if (has_collapsed) break;
  }
  return cover;
}

bool Landmarks::saves_time(const Cover& cover, const Matrix<double>& gaps) const {
  const Blocks trials{order_.size(), ceil_div(order_.size(), 128)};
  double visits = 0;
  for (std::size_t trial = 0; trial < trials.number(); ++trial) {
    const std::size_t mark = cover.owners[trials.begin(trial)];
    const double square = cover.squares(mark, trials.begin(trial));
    for (std::size_t group = 0; group < gaps.rows; ++group) visits += gaps(group, mark) <= 4 * square ? 1 : 0;
  }
  visits /= static_cast<double>(trials.number());
  // Clumps so tight that float32 cannot tell their centres apart are screened by direct differences.
  const double effort = cover.last_radius < 100 * search_->frame().error() * cover.first_radius ? 2.2 : 1;
  const std::size_t cols = places_.cols;
  const double first_search = screen_cost(chosen_.size() + 2 * simd::kMaxLanes, cols) + kVisitCost;
  return first_search + static_cast<double>(gaps.rows) * kBoundCost +
             visits * (effort * screen_cost(groups_.size, cols) + kVisitCost) <
         0.6 * effort * screen_cost(order_.size(), cols);
}

template <class T>
void Landmarks::bound(const simd::PickedRows<T>& rows, const Frame& frame, const RowBounds& bounds,
                      std::int32_t* nearby, Scratch& scratch, Team& team) const {
  scratch.bounds.resize(2 * rows.count);
  float* upper = scratch.bounds.data();
  const Blocks parts{rows.count, search_->batch_rows()};
  for (std::size_t part = 0; part < parts.number(); ++part) {
    const std::size_t first = parts.begin(part);
    search_->search(simd::part_of(rows, first, parts.end(part) - first), nullptr,
                    {upper + first, upper + rows.count + first, 0}, nearby + first, scratch.search, team);
  }
  // The scales are powers of two. If they are so far apart that a bound could leave the range, it is 0.
  const double ratio = frame.scale() / search_->frame().scale();
  const float factor = ratio > 0x1p-30 && ratio < 0x1p30 ? static_cast<float>(ratio) * (1 - 0x1p-22F) : 0;
  for (std::size_t group = 0; group < gaps_.rows; ++group) {
    const float* gaps = gaps_.row(group);
    float* lower = bounds.lower + group * bounds.lower_stride;
    for (std::size_t i = 0; i < rows.count; ++i) lower[i] = gaps[nearby[i]];
    for (std::size_t i = 0; i < rows.count; ++i) lower[i] = std::max(0.0F, lower[i] - upper[i]) * factor;
  }
  for (std::size_t i = 0; i < rows.count; ++i) nearby[i] = static_cast<std::int32_t>(chosen_[nearby[i]]);
}

template void Landmarks::bound(const simd::PickedRows<float>&, const Frame&, const RowBounds&, std::int32_t*,
                               Scratch&, Team&) const;
template void Landmarks::bound(const simd::PickedRows<double>&, const Frame&, const RowBounds&, std::int32_t*,
                               Scratch&, Team&) const;

}  // namespace covey
