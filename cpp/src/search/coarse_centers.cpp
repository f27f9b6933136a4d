#include "search/coarse_centers.hpp"

#include <algorithm>
#include <cmath>

#include "search/sample.hpp"

namespace covey {
namespace {

// The steps reach to about eight times a typical row's length in the frame. Longer distances count as that.
float steps_per_unit(const Frame& frame, const Matrix<double>& sample) {
  FramedBuffer buffer;
  float* norms = frame.move_in(simd::pick_all(sample.view()), buffer).norms;
  std::sort(norms, norms + sample.rows);
  const float typical = norms[sample.rows - 3] > 0 ? norms[sample.rows - 3] : 1;
  return std::ldexp(1.0F, 12 - std::clamp(std::ilogb(std::sqrt(typical)), -20, 20));
}

// Closer than the middle of a few points. The centres of weak clusters lie near it, and a short centre has a
// small error.
std::vector<double> close_middle(const Points& points) {
  constexpr std::size_t kNine = 9;
  Matrix<double> middles(kNine, points.cols());
  for (std::size_t i = 0; i < kNine; ++i) {
    const std::vector<double> middle =
        median_of_nine(points.take(sample_rows(points.rows(), kNine, i * kNine)));
    std::copy(middle.begin(), middle.end(), middles.row(i));
  }
  return median_of_nine(middles);
}

}  // namespace

CoarseCenters::CoarseCenters(const Matrix<double>& centers, const Points& points, std::size_t room,
                             std::optional<std::size_t> sketch_cols, Team& team)
    : centers_(centers),
      sample_(points.take(Frame::sample_rows(points.rows()))),
      frame_(sample_, points.data.is_float32(),
             points.rows() < 1000 ? std::vector<double>() : close_middle(points)),
      words_(ceil_div(centers.cols, 2)),
      per_step_(steps_per_unit(frame_, sample_)),
      rows_(storage_.reserve(count(), round_up(words_, kernels_.lanes))),
      panels_(round_up(count(), kernels_.lanes) * (simd::kPanelHeader + words_)),
      drifts_(count()) {
  if (!sketch_cols) sketcher_ = Sketcher::of(points, frame_, count(), team);
  if (const std::size_t forced = sketch_cols.value_or(0); forced > 0)
    sketcher_.emplace(points, frame_, forced, team);
  if (sketcher_) {
    room -= (sketcher_->words() + 1) * sizeof(float);
    sketch_panels_.resize(round_up(count(), kernels_.lanes) * (simd::kPanelHeader + sketcher_->words()));
  }
  set_drifts_.resize(round_up(ceil_div(count(), ceil_div(count(), most_sets(room))), 2 * simd::kMaxLanes));
  refresh(team);
}

void CoarseCenters::moved(const std::vector<double>& squared_moves, Team& team) {
  std::fill(set_drifts_.begin(), set_drifts_.end(), 0);
  for (std::size_t center = 0; center < count(); ++center) {
    drifts_[center] = frame_.upper_bound(squared_moves[center]);
    if (squared_moves[center] == 0) continue;  // The upper bounds' margin covers a move that underflows.
    const float steps = std::min<float>(std::ceil(drifts_[center] * per_step_), simd::kMostSteps);
    std::uint16_t& largest = set_drifts_[place(center)];
    largest = std::max(largest, static_cast<std::uint16_t>(steps));
  }
  refresh(team);
}

// The constants are fitted to timings.
std::size_t CoarseCenters::most_sets_to_meet(std::size_t words) const {
  const std::size_t tile_cost = round_up(count(), simd::kMaxLanes) * (2 * words + 10) / 3 + 2000;
  return 1 + tile_cost / (centers_.cols + 350) / members();
}

void CoarseCenters::refresh(Team& team) {
  const std::size_t lanes = kernels_.lanes;
  const Blocks blocks{count(), round_up(rows_per_task(2 * centers_.cols), simd::kMaxLanes)};
  team.for_blocks(blocks, [&](std::size_t begin, std::size_t end, std::size_t) {
    FramedBuffer scratch;
    coarsen(simd::pick_all(centers_.view().slice(begin, end)), scratch, rows_from(rows_, begin));
    for (std::size_t center = begin; center < end; ++center) {
      float* row = rows_from(rows_, center).values;
      std::fill(row + words_, row + rows_.stride, 0.0F);
    }
    const auto pack = [&](const simd::FramedRows& rows, const simd::Panels& shape, Buffer<float>& out) {
      for (std::size_t first = begin; first < end; first += lanes) {
        kernels_.coarse.pack_panel(rows_from(rows, first - begin), std::min(lanes, end - first), shape.words,
                                   shape.error, &out[first * (simd::kPanelHeader + shape.words)]);
      }
    };
    pack(rows_from(rows_, begin), panels(), panels_);
    if (!sketcher_) return;
    FramedBuffer storage;
    const simd::FramedRows sketches = storage.reserve(end - begin, sketcher_->words());
    sketcher_->draw(rows_from(rows_, begin), end - begin, scratch, sketches);
    pack(sketches, sketch_panels(), sketch_panels_);
  });
}

}  // namespace covey
