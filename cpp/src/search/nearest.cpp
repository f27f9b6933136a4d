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

// The screen has twice the lanes, but it fills them with centres, and has more to do around the distances.
// The constants are fitted to timings.
bool direct_search_pays(std::size_t centers, std::size_t cols, std::size_t lanes) {
  return 4 * round_up(centers, 2) * (cols + 5) <= lanes * (cols + 21);
}

// It halves the multiplications, but costs a pass over each row and a little for each centre. With very many
// columns it would leave too many close calls.
bool coarse_screen_pays(std::size_t centers, std::size_t cols) {
  return cols >= 64 && cols <= 8192 && centers > 32;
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

      fine_{kernels_.fine, centers.cols(), frame_.separate_dot_error(), {}},
      // Rounding moves each of the two vectors by at most half a unit in every column.
      coarse_{kernels_.coarse,
              ceil_div(centers.cols(), 2),
              frame_.separate_dot_error() +
                  1.02F * std::sqrt(static_cast<float>(centers.cols())) / simd::kCoarseLength,
              {}},
      is_direct_(groups() == 1 && direct_search_pays(centers.rows(), centers.cols(), kernels_.lanes)) {
  const std::size_t slots = round_up(centers.rows(), kernels_.lanes);
  fine_.panels.resize(fine_.offset(slots));
  if (coarse_.kernels.screen != nullptr && coarse_screen_pays(centers.rows(), centers.cols())) {
    coarse_.panels.resize(coarse_.offset(slots));
  }
  for (std::size_t slot = 0; slot < order_.size(); ++slot) {
    group_of_[order_[slot]] = static_cast<std::uint32_t>(slot / group_size);
  }
}

// A batch is read once for each group: it should stay in the first-level cache if there is one group, and
// otherwise be large enough to fill each group's tiles.
std::size_t NearestCenters::batch_rows() const {
  if (is_direct_) return std::clamp<std::size_t>(round_up(32768 / centers_.cols(), simd::kMaxLanes), 32, 256);
  const std::size_t row_words = round_up(is_coarse() ? coarse_.words : fine_.words, simd::kMaxLanes);
  const std::size_t rows = (groups() == 1 ? 4096 : 131072) / row_words;
  return std::clamp<std::size_t>(round_up(rows, simd::kMaxLanes), groups() == 1 && !is_coarse() ? 16 : 128,
                                 1024);
}

// A few rows at a time, so that their float32 form never leaves the first-level cache.
template <class T>
simd::FramedRows NearestCenters::coarsen(const simd::PickedRows<T>& rows, NearestScratch& scratch) const {
  const simd::FramedRows coarse = scratch.coarse.reserve(rows.count, round_up(coarse_.words, kernels_.lanes));
  for (std::size_t first = 0; first < rows.count; first += simd::kMaxLanes) {
    const simd::PickedRows<T> part =
        simd::part_of(rows, first, std::min(simd::kMaxLanes, rows.count - first));
    kernels_.coarsen(frame_.move_in(part, scratch.framed), part.count, rows.cols, rows_from(coarse, first));
  }
  return coarse;
}

void NearestCenters::refresh(Team& team) {
  const std::size_t cols = centers_.cols();
  if (is_direct_) {
    wide_centers_.resize(centers_.rows() * cols);
    return copy_rows(centers_, 0, centers_.rows(), wide_centers_.data());
  }
  const std::size_t lanes = kernels_.lanes;
  // A group of more than 2^20 centres would leave its scores too few bits, and its panels are indexed in 32.
  std::atomic<bool> in_range{frame_.is_usable() && groups_.size <= std::size_t{1} << 20 &&
                             fine_.offset(groups_.size) <= std::numeric_limits<std::int32_t>::max()};
  team.for_blocks({order_.size(), round_up(rows_per_task(cols), lanes)},
                  [&](std::size_t begin, std::size_t end, std::size_t) {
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
                      const auto pack = [&](Screen& screen, const simd::FramedRows& rows) {
                        screen.kernels.pack_panel(rows, count, screen.words, screen.error,
                                                  screen.panels.data() + screen.offset(slot));
                      };
                      pack(fine_, framed);
                      if (!is_coarse()) continue;
                      const simd::FramedRows coarse = coarse_buffer.reserve(count, framed.stride);
                      kernels_.coarsen(framed, count, cols, coarse);
                      pack(coarse_, coarse);
                    }
                  });
  can_screen_ = in_range;
}

template <class T>
bool NearestCenters::search(const simd::PickedRows<T>& rows, const std::int32_t* previous,
                            const RowBounds& bounds, std::int32_t* labels, NearestScratch& scratch,
                            Team& team) const {
  Batch batch(*this, rows.picks, rows.count, bounds, scratch, team);
  if (is_direct_) return batch.search_directly(rows, labels);
  if (can_screen_) {
    batch.use(is_coarse() ? coarse_ : fine_,
              is_coarse() ? coarsen(rows, scratch) : frame_.move_in(rows, scratch.framed));
    if (previous == nullptr || groups() == 1) {
      batch.screen_all();
    } else {
      batch.screen_near(previous);
    }
    batch.settle_all(labels);
    if (is_coarse()) batch.screen_close_calls(rows, labels);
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
