#include "search/nearest.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <utility>

#include "core/rows.hpp"
#include "search/nearest_batch.hpp"

namespace covey {
namespace {

// A screen fills the lanes with centres, and has more to do around the distances. The constants are fitted to
// timings.
bool is_small_model(std::size_t centers, std::size_t cols, std::size_t lanes, bool float32_rows) {
  return centers <= 256 && (centers + (float32_rows ? 2 : 4)) * (cols + 1) <= 36 * lanes;
}

// It halves the multiplications, but costs a pass over each row and a little for each centre.
bool coarse_screen_pays(std::size_t centers, std::size_t cols) {
  return simd::kCoarseIsFaster && cols >= 64 && cols <= simd::kMostCoarseColumns && centers > 32;
}

// It saves the multiplications of the empty lanes, but has to add up the lanes of each product.
bool lengthwise_screen_pays(std::size_t centers, std::size_t cols, std::size_t lanes) {
  return cols >= 4 * simd::kMaxLanes && 4 * centers <= 3 * lanes && (lanes - centers) * cols >= 32 * lanes;
}

}  // namespace

template <class T>
void exact_nearest(const simd::PickedRows<T>& rows, const DataView& centers, const std::uint32_t* picks,
                   std::size_t count, Buffer<double>& scratch, simd::ExactNearest* out) {
  scratch.resize(simd::center_scratch_size(rows.cols));
  const auto& kernels = simd::kernels<simd::CenterKernels<T>>();
  centers.visit([&](const auto& view) {
    if constexpr (sizeof(*view.data) == sizeof(float)) {
      kernels.nearest_of_floats(rows, simd::pick(view, picks, count), scratch.data(), out);
    } else {
      kernels.nearest_of_doubles(rows, simd::pick(view, picks, count), scratch.data(), out);
    }
  });
}

void NearestScratch::Results::resize(std::size_t rows) {
  slot.resize(rows);
  for (Buffer<float>* bound : {&upper, &lower, &lower_others}) bound->resize(rows);
}

NearestCenters::NearestCenters(const DataView& centers, bool float32_rows, std::size_t group_size,
                               std::vector<std::uint32_t> order)
    : centers_(centers),
      frame_(centers, float32_rows || centers.is_float32()),
      groups_{centers.rows(), group_size},
      order_(std::move(order)),
      group_of_(centers.rows()),
      is_coarse_(coarse_screen_pays(centers.rows(), centers.cols())),
      first_{kernels_.fine, centers.cols(), frame_.separate_dot_error(), nullptr},
      direct_{kernels_.direct, centers.cols(), simd::kDirectError, nullptr},
      is_small_(groups() == 1 &&
                is_small_model(centers.rows(), centers.cols(), kernels_.lanes, float32_rows)) {
  const std::size_t slots = round_up(centers.rows(), kernels_.lanes);
  fine_panels_.resize(direct_.offset(slots));
  first_.panels = direct_.panels = fine_panels_.data();
  const bool is_lengthwise = lengthwise_screen_pays(centers.rows(), centers.cols(), kernels_.lanes);
  if (is_lengthwise) first_.kernels = kernels_.lengthwise;
  if (is_coarse_) first_ = {kernels_.coarse, ceil_div(centers.cols(), 2), frame_.coarse_error(), nullptr};
  if (is_lengthwise || is_coarse_) {
    first_panels_.resize(first_.offset(slots));
    first_.panels = first_panels_.data();
  }
  for (std::size_t slot = 0; slot < order_.size(); ++slot) {
    group_of_[order_[slot]] = static_cast<std::uint32_t>(slot / group_size);
  }
}

// A batch is read once for each group: it should stay in the first-level cache if there is one group, and
// otherwise be large enough to fill each group's tiles.
std::size_t NearestCenters::batch_rows() const {
  if (is_small_) return std::clamp<std::size_t>(round_up(32768 / centers_.cols(), simd::kMaxLanes), 32, 256);
  const std::size_t row_words = round_up(first_.words, simd::kMaxLanes);
  const std::size_t rows = (groups() == 1 ? 4096 : 131072) / row_words;
  return std::clamp<std::size_t>(round_up(rows, simd::kMaxLanes), groups() == 1 && !is_coarse_ ? 16 : 128,
                                 1024);
}

void NearestCenters::refresh(Team& team) {
  const std::size_t cols = centers_.cols();
  if (is_small_) {
    FramedBuffer buffer;
    const simd::FramedRows framed =
        centers_.visit([&](const auto& view) { return frame_.move_in(simd::pick_all(view), buffer); });
    few_centers_.resize(centers_.rows() * cols);
    copy_rows(
        MatrixView<float>{framed.values, centers_.rows(), cols, static_cast<std::ptrdiff_t>(framed.stride)},
        0, centers_.rows(), few_centers_.data());
    can_screen_ =
        frame_.is_usable() && std::all_of(framed.norms, framed.norms + centers_.rows(),
                                          [](float norm) { return norm < simd::kLargestScreenNorm / 16; });
    return;
  }
  const std::size_t lanes = kernels_.lanes;
  // A group of more than 2^20 centres would leave its scores too few bits, and its panels are indexed in 32.
  std::atomic<bool> in_range{frame_.is_usable() && groups_.size <= std::size_t{1} << 20 &&
                             direct_.offset(groups_.size) <= std::numeric_limits<std::int32_t>::max()};
  team.for_blocks({order_.size(), round_up(rows_per_task(cols), lanes)}, [&](std::size_t begin,
                                                                             std::size_t end, std::size_t) {
    FramedBuffer buffer;
    FramedBuffer coarse_buffer;
    for (std::size_t slot = begin; slot < end; slot += lanes) {
      const std::size_t count = std::min(lanes, end - slot);
      const simd::FramedRows framed = centers_.visit([&](const auto& view) {
        return frame_.move_in(simd::pick(view, order_.data() + slot, count), buffer);
      });
      if (!std::all_of(framed.norms, framed.norms + count,
                       [](float norm) { return norm < simd::kLargestScreenNorm; })) {
        in_range = false;
      }
      kernels_.fine.pack_panel(framed, count, cols, frame_.separate_dot_error(),
                               direct_.panels + direct_.offset(slot));
      if (first_panels_.empty()) continue;
      const simd::FramedRows rows = is_coarse_ ? coarse_buffer.reserve(count, framed.stride) : framed;
      if (is_coarse_) kernels_.coarsen(framed, count, cols, rows);
      first_.kernels.pack_panel(rows, count, first_.words, first_.error, first_.panels + first_.offset(slot));
    }
  });
  can_screen_ = in_range;
}

template <class T>
bool NearestCenters::search(const simd::PickedRows<T>& rows, const std::int32_t* previous,
                            const RowBounds& bounds, std::int32_t* labels, NearestScratch& scratch,
                            Team& team) const {
  Batch batch(*this, rows.picks, rows.count, bounds, scratch, team);
  if (is_small_ && can_screen_) {
    batch.search_small_model(rows, labels);
  } else if (can_screen_) {
    // Which screens a row goes through changes its bounds, but never its label.
    const bool is_direct = scratch.rest.covers_next_batch();
    if (is_coarse_ && !is_direct) {
      const simd::FramedRows room =
          scratch.coarse.reserve(rows.count, round_up(first_.words, kernels_.lanes));
      batch.use(first_, frame_.coarsen(rows, scratch.framed, room));
    } else {
      batch.use(is_direct ? direct_ : first_, frame_.move_in(rows, scratch.framed));
    }
    batch.look_beyond(rows);
    if (previous == nullptr || groups() == 1) {
      batch.screen_all();
    } else {
      batch.screen_near(previous);
    }
    batch.settle_all(labels);
    if (!is_direct) {
      if (batch.close_calls() > 8 + rows.count / 3) scratch.rest.begin();
      batch.screen_close_calls(rows, labels);
    }
  } else {
    batch.doubt_all();
  }
  return batch.recheck(rows, labels);
}

template bool NearestCenters::search(const simd::PickedRows<float>&, const std::int32_t*, const RowBounds&,
                                     std::int32_t*, NearestScratch&, Team&) const;
template bool NearestCenters::search(const simd::PickedRows<double>&, const std::int32_t*, const RowBounds&,
                                     std::int32_t*, NearestScratch&, Team&) const;
template void exact_nearest(const simd::PickedRows<float>&, const DataView&, const std::uint32_t*,
                            std::size_t, Buffer<double>&, simd::ExactNearest*);
template void exact_nearest(const simd::PickedRows<double>&, const DataView&, const std::uint32_t*,
                            std::size_t, Buffer<double>&, simd::ExactNearest*);

}  // namespace covey
