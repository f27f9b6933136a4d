#include "search/nearest.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "core/checks.hpp"
#include "core/rows.hpp"

namespace covey {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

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

// One call of `search`. A "position" counts the picked rows; a "row" indexes the matrix and the bounds.
class NearestCenters::Batch {
 public:
  Batch(const NearestCenters& search, const std::uint32_t* rows, std::size_t count, const RowBounds& bounds,
        NearestScratch& scratch, Team& team)
      : search_(search), rows_(rows), count_(count), bounds_(bounds), scratch_(scratch), team_(team) {
    const std::size_t room = round_up(count, simd::kMaxLanes);
    if (scratch.every.size() < room) {
      scratch.best.resize(room);
      scratch.latest.resize(room);
      scratch.rival.resize(room);
      scratch.reach.resize(room);
      for (auto* list : {&scratch.every, &scratch.own_group, &scratch.listed, &scratch.close_calls,
                         &scratch.close_rows, &scratch.close_listed}) {
        list->resize(room + 1);
      }
      std::iota(scratch.every.begin(), scratch.every.end(), 0);
      scratch.every.resize(room);
    }
    if (rows_ == nullptr) rows_ = scratch.every.data();
  }

  template <class T>
  bool search_directly(const simd::PickedRows<T>& rows, std::int32_t* labels) {
    const simd::Screened best = scratch_.best.view();
    const MatrixView<double> centers{search_.wide_centers_.data(), search_.centers_.rows(), rows.cols};
    scratch_.lanes.resize(simd::center_scratch_size(rows.cols));
    simd::kernels<simd::CenterKernels<T>>().nearest_with_bounds(
        rows, simd::pick_all(centers), scratch_.lanes.data(),
        {labels, best.upper, best.lower_others, search_.frame_.scale()});
    const RowBounds bounds = bounds_;
    std::size_t unbounded = 0;
    for (std::size_t i = 0; i < count_; ++i) {
      bounds.upper[rows_[i]] = best.upper[i];
      bounds.lower[rows_[i]] = best.lower_others[i];
      unbounded += best.upper[i] < kInfinity ? 0 : 1;
    }
    return unbounded == 0;
  }

  void use(const Screen& screen, const simd::FramedRows& framed) {
    screen_ = &screen;
    framed_ = framed;
  }

  void screen_all() {
    screen(0, scratch_.every.data(), count_, scratch_.best);
    std::fill_n(scratch_.rival.begin(), count_, kInfinity);
    if (search_.groups() == 1) return;
    for (std::size_t i = 0; i < count_; ++i) lower(0, i) = scratch_.best.lower[i];
    for (std::size_t group = 1; group < search_.groups(); ++group)
      enter(group, scratch_.every.data(), count_);
  }

  // A row's own group goes first: it tightens the upper bound that rules the other groups out.
  void screen_near(const std::int32_t* previous) {
    for (Buffer<float>* bound :
         {&scratch_.best.upper, &scratch_.best.lower, &scratch_.best.lower_others, &scratch_.rival}) {
      std::fill_n(bound->begin(), count_, kInfinity);
    }
    std::uint32_t* own = scratch_.own_group.data();
    std::uint32_t* listed = scratch_.listed.data();
    Buffer<std::uint32_t>& ends = scratch_.group_ends;
    ends.resize(search_.groups() + 1);
    std::fill(ends.begin(), ends.end(), 0);
    for (std::size_t i = 0; i < count_; ++i) {
      own[i] = search_.group_of_[previous[rows_[i]]];
      ++ends[own[i] + 1];
    }
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    for (std::uint32_t i = 0; i < count_; ++i) listed[ends[own[i]]++] = i;
    for (std::size_t group = 0, begin = 0; group < search_.groups(); begin = ends[group++]) {
      enter(group, listed + begin, ends[group] - begin);
    }

    const float* upper = scratch_.best.upper.data();
    for (std::size_t group = 0; group < search_.groups(); ++group) {
      const float* bound = bounds_.lower + group * bounds_.lower_stride;
      std::size_t size = 0;
      for (std::uint32_t i = 0; i < count_; ++i) {
        listed[size] = i;
        size +=
            static_cast<std::size_t>(bound[rows_[i]] <= upper[i]) & static_cast<std::size_t>(own[i] != group);
      }
      enter(group, listed, size);
    }
  }

  // Screens the close calls afresh in float32, among the groups that their bounds leave open.
  template <class T>
  void screen_close_calls(simd::PickedRows<T> rows, std::int32_t* labels) {
    if (close_calls_ == 0) return;
    const std::uint32_t* close = scratch_.close_calls.data();
    for (std::size_t c = 0; c < close_calls_; ++c) {
      const std::size_t i = close[c];
      scratch_.close_rows[c] = rows_[i];
      scratch_.reach[c] = std::exchange(scratch_.best.upper[i], kInfinity);
      scratch_.best.lower[i] = scratch_.rival[i] = kInfinity;
    }
    rows.picks = scratch_.close_rows.data();
    rows.count = close_calls_;
    use(search_.fine_, search_.frame_.move_in(rows, scratch_.framed));
    for (std::size_t group = 0; group < search_.groups(); ++group) {
      std::size_t size = 0;
      for (std::uint32_t c = 0; c < close_calls_; ++c) {
        scratch_.listed[size] = close[c];
        scratch_.close_listed[size] = c;
        size += static_cast<std::size_t>(lower(group, close[c]) <= scratch_.reach[c]);
      }
      enter(group, scratch_.listed.data(), size, scratch_.close_listed.data());
    }
    settle(close, close_calls_, labels);
  }

  void settle_all(std::int32_t* labels) { settle(scratch_.every.data(), count_, labels); }

  // Labels the rows whose bounds leave no doubt, and lists the rest as close calls.
  void settle(const std::uint32_t* positions, std::size_t count, std::int32_t* labels) {
    close_calls_ = 0;
    const simd::Screened best = scratch_.best.view();
    const float* rival = scratch_.rival.data();
    const std::uint32_t* order = search_.order_.data();
    const bool one_group = search_.groups() == 1;
    for (std::size_t t = 0; t < count; ++t) {
      const std::uint32_t i = positions[t];
      if (best.upper[i] < std::min(rival[i], best.lower_others[i])) {
        const std::uint32_t center = order[best.slot[i]];
        labels[i] = static_cast<std::int32_t>(center);
        bounds_.upper[rows_[i]] = best.upper[i];
        lower(one_group ? 0 : search_.group_of_[center], i) = best.lower_others[i];
      } else {
        scratch_.close_calls[close_calls_++] = i;
        if (one_group) lower(0, i) = 0;
      }
    }
  }

  void doubt_all() {
    std::copy_n(scratch_.every.begin(), count_, scratch_.close_calls.begin());
    std::fill_n(scratch_.best.upper.begin(), count_, kInfinity);
    for (std::size_t group = 0; group < search_.groups(); ++group) {
      for (std::size_t i = 0; i < count_; ++i) lower(group, i) = 0;
    }
    close_calls_ = count_;
  }

  // Decides the close calls by the reference distance, among the groups that their bounds leave open.
  template <class T>
  bool recheck(simd::PickedRows<T> rows, std::int32_t* labels) {
    if (close_calls_ == 0) return true;
    const Frame& frame = search_.frame_;
    const std::uint32_t* close = scratch_.close_calls.data();
    Buffer<simd::ExactNearest>& best = scratch_.exact_best;  // its `position` is a centre's number
    best.resize(close_calls_);
    std::fill(best.begin(), best.end(), simd::ExactNearest{kInfinity, kInfinity, 0});
    scratch_.exact.resize(close_calls_);
    rows.picks = scratch_.close_rows.data();
    for (std::size_t group = 0; group < search_.groups(); ++group) {
      rows.count = 0;
      for (std::uint32_t c = 0; c < close_calls_; ++c) {
        if (lower(group, close[c]) > scratch_.best.upper[close[c]]) continue;
        scratch_.listed[rows.count] = c;
        scratch_.close_rows[rows.count++] = rows_[close[c]];
      }
      if (rows.count == 0) continue;
      const std::uint32_t* members = search_.order_.data() + search_.groups_.begin(group);
      exact_nearest(rows, search_.centers_, members, group_size(group), scratch_.lanes,
                    scratch_.exact.data());
      for (std::size_t i = 0; i < rows.count; ++i) {
        simd::ExactNearest found = scratch_.exact[i];
        found.position = members[found.position];
        const std::size_t c = scratch_.listed[i];
        lower(group, close[c]) = frame.lower_bound(found.first);
        if (std::pair(found.first, found.position) < std::pair(best[c].first, best[c].position))
          best[c] = found;
      }
      team_.poll();
    }
    bool usable = true;
    for (std::size_t c = 0; c < close_calls_; ++c) {
      usable = usable && best[c].first < kLargestValue * kLargestValue;
      labels[close[c]] = static_cast<std::int32_t>(best[c].position);
      bounds_.upper[rows_[close[c]]] = frame.upper_bound(best[c].first);
      lower(search_.group_of_[best[c].position], close[c]) = frame.lower_bound(best[c].second);
    }
    return usable;
  }

 private:
  float& lower(std::size_t group, std::size_t position) const {
    return bounds_.lower[group * bounds_.lower_stride + rows_[position]];
  }
  std::size_t group_size(std::size_t group) const {
    return search_.groups_.end(group) - search_.groups_.begin(group);
  }

  void screen(std::size_t group, const std::uint32_t* positions, std::size_t count,
              NearestScratch::Results& out) {
    const simd::Panels panels{screen_->panels.data() + screen_->offset(search_.groups_.begin(group)),
                              ceil_div(group_size(group), search_.kernels_.lanes), screen_->words,
                              screen_->error};
    screen_->kernels.screen(framed_, positions, count, panels, out.view());
    if (group % 32 == 31) team_.poll();
  }

  // Screens some rows against one more group. `framed` numbers their framed copies, if not by position.
  void enter(std::size_t group, const std::uint32_t* positions, std::size_t count,
             const std::uint32_t* framed = nullptr) {
    if (count == 0) return;
    screen(group, framed != nullptr ? framed : positions, count, scratch_.latest);
    const simd::Screened latest = scratch_.latest.view();
    const simd::Screened best = scratch_.best.view();
    float* rival = scratch_.rival.data();
    float* bound = bounds_.lower + group * bounds_.lower_stride;
    const auto first_slot = static_cast<std::int32_t>(search_.groups_.begin(group));
    for (std::size_t t = 0; t < count; ++t) {
      const std::size_t i = positions[t];
      float beaten = bound[rows_[i]] = latest.lower[t];
      if (latest.upper[t] < best.upper[i]) {
        std::swap(beaten, best.lower[i]);
        best.slot[i] = first_slot + latest.slot[t];
        best.upper[i] = latest.upper[t];
        best.lower_others[i] = latest.lower_others[t];
      }
      rival[i] = std::min(rival[i], beaten);
    }
  }

  const NearestCenters& search_;
  const std::uint32_t* rows_;
  std::size_t count_;
  RowBounds bounds_;
  NearestScratch& scratch_;
  Team& team_;
  const Screen* screen_ = nullptr;
  simd::FramedRows framed_{};
  std::size_t close_calls_ = 0;
};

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
    kernels_.coarsen(frame_.move_in(part, scratch.framed), part.count, rows.cols,
                     {coarse.values + first * coarse.stride, coarse.norms + first, coarse.stride});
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
