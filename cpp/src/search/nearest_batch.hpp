// One batch of rows on its way through NearestCenters: screened, settled, and rechecked where that was close.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <tuple>
#include <utility>

#include "core/checks.hpp"
#include "search/nearest.hpp"
#include "simd/few_center_kernels.hpp"

namespace covey {

// A "position" counts the picked rows; a "row" indexes the matrix and the bounds.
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
        list->resize(room + 8);
      }
      std::iota(scratch.every.begin(), scratch.every.end(), 0);
      scratch.every.resize(room);
    }
    if (rows_ == nullptr) rows_ = scratch.every.data();
  }

  template <class T>
  void search_small_model(const simd::PickedRows<T>& rows, std::int32_t* labels) {
    const simd::Screened best = scratch_.best.view();
    auto& lanes = std::get<Buffer<T>&>(std::tie(scratch_.float_lanes, scratch_.lanes));
    lanes.resize(simd::center_scratch_size(rows.cols));
    scratch_.framed_lanes.resize(lanes.size());
    // A float32 row that is scaled to unit length is rounded too.
    const bool is_rounded = std::is_same_v<T, float> && rows.scales != nullptr;
    close_calls_ = simd::kernels<simd::FewCenterKernels<T>>().nearest_with_bounds(
        rows,
        {search_.few_centers_.data(), search_.centers_.rows(), search_.frame_.view(),
         is_rounded ? search_.frame_.upper_bound(0x1p-46) : 0},
        lanes.data(), scratch_.framed_lanes.data(),
        {labels, best.upper, best.lower_others, scratch_.close_calls.data()});
    const RowBounds bounds = bounds_;
    if (rows.picks == nullptr) {
      std::copy_n(best.upper, count_, bounds.upper);
      std::copy_n(best.lower_others, count_, bounds.lower);
    } else {
      for (std::size_t i = 0; i < count_; ++i) {
        bounds.upper[rows_[i]] = best.upper[i];
        bounds.lower[rows_[i]] = best.lower_others[i];
      }
    }
    for (std::size_t c = 0; c < close_calls_; ++c) lower(0, scratch_.close_calls[c]) = 0;
  }

  // If most rows of a stretch were picked, the next batch is likely to pick from the stretch that follows.
  template <class T>
  void look_beyond(const simd::PickedRows<T>& rows) {
    const std::size_t stretch = rows_[count_ - 1] + 1 - rows_[0];
    if (stretch > 2 * count_ || rows.stride <= 0 || static_cast<std::size_t>(rows.stride) > 2 * rows.cols)
      return;
    const std::size_t row_bytes = rows.stride * sizeof(T);
    ahead_.next = reinterpret_cast<std::uintptr_t>(rows.data) + (rows_[count_ - 1] + 1) * row_bytes;
    // Asking for memory that was never touched walks the page tables each time.
    ahead_.end = std::min(ahead_.next + stretch * row_bytes, reinterpret_cast<std::uintptr_t>(rows.end));
  }

  std::size_t close_calls() const { return close_calls_; }

  void use(const Screen& screen, const simd::FramedRows& framed) {
    screen_ = &screen;
    framed_ = framed;
  }

  void screen_all() {
    screen(0, scratch_.every.data(), count_, scratch_.best);
    std::fill_n(scratch_.rival.begin(), count_, kUnbounded);
    if (search_.groups() == 1) return;
    for (std::size_t i = 0; i < count_; ++i) lower(0, i) = scratch_.best.lower[i];
    for (std::size_t group = 1; group < search_.groups(); ++group)
      enter(group, scratch_.every.data(), count_);
  }

  // A row's own group goes first: it tightens the upper bound that rules the other groups out.
  void screen_near(const std::int32_t* previous) {
    for (Buffer<float>* bound :
         {&scratch_.best.upper, &scratch_.best.lower, &scratch_.best.lower_others, &scratch_.rival}) {
      std::fill_n(bound->begin(), count_, kUnbounded);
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

  // Screens the close calls by direct differences, among the groups that their bounds leave open.
  template <class T>
  void screen_close_calls(simd::PickedRows<T> rows, std::int32_t* labels) {
    if (close_calls_ == 0) return;
    const std::uint32_t* close = scratch_.close_calls.data();
    for (std::size_t c = 0; c < close_calls_; ++c) {
      const std::size_t i = close[c];
      scratch_.close_rows[c] = rows_[i];
      scratch_.reach[c] = std::exchange(scratch_.best.upper[i], kUnbounded);
      scratch_.best.lower[i] = scratch_.rival[i] = kUnbounded;
    }
    rows.picks = scratch_.close_rows.data();
    rows.count = close_calls_;
    use(search_.direct_, search_.frame_.move_in(rows, scratch_.framed));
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
    std::fill_n(scratch_.best.upper.begin(), count_, kUnbounded);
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
    std::fill(best.begin(), best.end(), simd::ExactNearest{kUnbounded, kUnbounded, 0});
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
  static constexpr float kUnbounded = std::numeric_limits<float>::infinity();

  float& lower(std::size_t group, std::size_t position) const {
    return bounds_.lower[group * bounds_.lower_stride + rows_[position]];
  }
  std::size_t group_size(std::size_t group) const {
    return search_.groups_.end(group) - search_.groups_.begin(group);
  }

  void screen(std::size_t group, const std::uint32_t* positions, std::size_t count,
              NearestScratch::Results& out) {
    const simd::Panels panels{screen_->panels + screen_->offset(search_.groups_.begin(group)),
                              ceil_div(group_size(group), search_.kernels_.lanes), screen_->words,
                              screen_->error};
    screen_->kernels.screen(framed_, positions, count, panels, out.view(), ahead_);
    unpolled_work_ += count * group_size(group) * screen_->words;
    if (unpolled_work_ < std::size_t{1} << 20U) return;
    unpolled_work_ = 0;
    team_.poll();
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
  simd::Lookahead ahead_;
  std::size_t close_calls_ = 0;
  std::size_t unpolled_work_ = 0;
};

}  // namespace covey
