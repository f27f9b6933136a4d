// Some consecutive rows on their way through Elkan's assignment step. Each step runs over all of them before
// the next begins, so that no row waits for the one before it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/buffer.hpp"
#include "search/coarse_centers.hpp"
#include "search/points.hpp"
#include "search/rest.hpp"
#include "simd/elkan_kernels.hpp"

namespace covey {

/// Storage for simd::Meetings.
struct MeetingList {
  Buffer<std::uint32_t> rows, sets;
  Buffer<std::int32_t> nearest;
  Buffer<float> upper, lower, lower_others;

  /// The first `count`, with room for `more`.
  simd::Meetings view(std::size_t count, std::size_t more);
};

/// Each thread's working memory.
struct ElkanScratch {
  MeetingList own, rivals;
  Buffer<std::uint32_t> ends, crowded, close_rows, pair_rows, pair_meetings, tied;
  Buffer<std::int32_t> labels, winners, guesses, pair_centers;
  Buffer<std::uint8_t> is_crowded;
  Buffer<float> scores;
  Buffer<double> squares, lanes;
  Rest rest;  // from the sketches
};

class ElkanBatch {
 public:
  /// The sketches count only if the centres have a sketcher.
  ElkanBatch(const simd::FramedRows& rows, const simd::FramedRows& sketches, std::size_t count,
             const simd::SetBounds& bounds, const CoarseCenters& centers, ElkanScratch& scratch);

  /// For rows that have no bounds yet.
  void search_all();
  /// `labels` are those that the bounds are valid for.
  void search(Span<std::uint32_t> doubtful, const std::int32_t* labels, simd::RowsAhead next);
  /// After either: decides the close calls from the rows themselves, and keeps the new bounds.
  template <class T>
  void finish(LazyBlock<T>& rows, Team& team);

  const std::int32_t* labels() const { return scratch_.labels.data(); }
  std::size_t close_calls() const { return scratch_.close_rows.size(); }

 private:
  std::size_t open_contests(const std::uint32_t* rows, std::size_t count, std::size_t most_sets);
  void start_afresh(std::size_t crowded);
  std::size_t bound_all(std::size_t crowded, const simd::FramedRows& values, const simd::Panels& panels,
                        std::size_t most_sets);
  void settle(simd::RowsAhead ahead);
  void award(std::size_t meeting);
  std::size_t first_meeting(std::size_t contest) const {
    return contest == 0 ? 0 : scratch_.ends[contest - 1];
  }
  template <class T>
  void recheck(const simd::PickedRows<T>& rows, Team& team);
  template <class T>
  std::size_t nearest_pair(const simd::PickedRows<T>& row, std::size_t begin, std::size_t end);

  const simd::ElkanKernels& kernels_ = simd::kernels<simd::ElkanKernels>();
  simd::FramedRows rows_, sketches_;
  bool uses_sketches_;
  std::size_t count_;
  simd::SetBounds bounds_;
  const CoarseCenters& centers_;
  ElkanScratch& scratch_;
  // A contest is one row's run of the meetings in `rivals_`; `scratch_.ends` says where each ends.
  simd::Meetings rivals_{};
  std::size_t contests_ = 0;
};

}  // namespace covey
