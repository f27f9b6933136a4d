#include "search/elkan_batch.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "search/nearest.hpp"

namespace covey {

simd::Meetings MeetingList::view(std::size_t count, std::size_t more) {
  const std::size_t room = count + more + 2 * simd::kMaxLanes;
  if (rows.size() < room) {
    for (auto* list : {&rows, &sets}) list->resize(2 * room, 0);
    nearest.resize(2 * room);
    for (auto* list : {&upper, &lower, &lower_others}) list->resize(2 * room, 0.0F);
  }
  return {rows.data(), sets.data(), nearest.data(), upper.data(), lower.data(), lower_others.data(), count};
}

ElkanBatch::ElkanBatch(const simd::FramedRows& rows, const simd::FramedRows& sketches, std::size_t count,
                       const simd::SetBounds& bounds, const CoarseCenters& centers, ElkanScratch& scratch)
    : rows_(rows),
      sketches_(sketches),
      uses_sketches_(centers.sketcher() != nullptr && !scratch.rest.covers_next_batch()),
      count_(count),
      bounds_(bounds),
      centers_(centers),
      scratch_(scratch) {
  scratch.ends.resize(2 * count);
  scratch.crowded.resize(count);
  scratch.is_crowded.resize(count);
  for (auto* list : {&scratch.labels, &scratch.winners, &scratch.guesses}) list->resize(count);
}

void ElkanBatch::search_all() {
  std::iota(scratch_.crowded.begin(), scratch_.crowded.end(), 0);
  start_afresh(count_);
  settle({});
}

void ElkanBatch::search(Span<std::uint32_t> doubtful, const std::int32_t* labels, simd::RowsAhead next) {
  std::copy_n(labels, count_, scratch_.labels.data());
  // Looser bounds run out sooner, so a sketch counts as twice its length.
  const std::size_t words = uses_sketches_ ? 2 * centers_.sketcher()->words() : centers_.panels().words;
  start_afresh(open_contests(doubtful.data(), doubtful.size(), centers_.most_sets_to_meet(words)));
  settle(next);
}

// Tightens the rows' upper bounds, and lists the sets that are then still in doubt. Rows with too many are
// listed as crowded instead; returns how many.
std::size_t ElkanBatch::open_contests(const std::uint32_t* rows, std::size_t count, std::size_t most_sets) {
  const simd::Meetings own = scratch_.own.view(count, 0);
  for (std::size_t i = 0; i < count; ++i) {
    own.rows[i] = rows[i];
    own.sets[i] = scratch_.labels[rows[i]];
  }
  kernels_.meet(rows_, centers_.in_sets(1), own, {});
  // A bound from float64 may still be the tighter one.
  for (std::size_t i = 0; i < count; ++i) own.upper[i] = std::min(own.upper[i], bounds_.upper[rows[i]]);

  if (centers_.members() > 1) {
    for (std::size_t i = 0; i < count; ++i) own.sets[i] %= static_cast<std::uint32_t>(bounds_.sets);
  }

  std::uint32_t* ends = scratch_.ends.data() + contests_;
  std::size_t listed = rivals_.count;
  rivals_ = scratch_.rivals.view(listed, count * most_sets + bounds_.sets);
  kernels_.list_sets(bounds_, own, most_sets, rivals_, ends, scratch_.is_crowded.data());
  std::size_t crowded = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint32_t end = ends[i];
    scratch_.ends[contests_] = end;
    contests_ += std::exchange(listed, end) < end ? 1 : 0;
    scratch_.crowded[crowded] = own.rows[i];
    crowded += scratch_.is_crowded[i];
  }
  return crowded;
}

// A tile of rows against all the centres is several times cheaper, pair for pair.
void ElkanBatch::start_afresh(std::size_t crowded) {
  if (uses_sketches_) {
    const std::size_t left = bound_all(crowded, sketches_, centers_.sketch_panels(),
                                       2 * centers_.most_sets_to_meet(centers_.panels().words));
    if (left > 8 + crowded / 2) scratch_.rest.begin();
    crowded = left;
  }
  bound_all(crowded, rows_, centers_.panels(), bounds_.sets);
}

// Gives the crowded rows new bounds, and returns how many are still crowded.
std::size_t ElkanBatch::bound_all(std::size_t crowded, const simd::FramedRows& values,
                                  const simd::Panels& panels, std::size_t most_sets) {
  if (crowded == 0) return 0;
  const std::uint32_t* rows = scratch_.crowded.data();
  scratch_.scores.resize(round_up(crowded, simd::kMaxLanes) * bounds_.sets);
  kernels_.bound_all(values, rows, crowded, panels, bounds_, scratch_.scores.data(), scratch_.guesses.data());
  const bool has_own_bound = centers_.members() == 1;
  for (std::size_t i = 0; i < crowded; ++i) {
    const std::int32_t guess = std::min(scratch_.guesses[i], static_cast<std::int32_t>(centers_.count() - 1));
    scratch_.labels[rows[i]] = guess;
    bounds_.upper[rows[i]] = std::numeric_limits<float>::infinity();
    if (has_own_bound) bounds_.lower[rows[i] * bounds_.sets + centers_.place(guess)] = simd::kMostSteps;
  }
  return open_contests(rows, crowded, most_sets);
}

void ElkanBatch::settle(simd::RowsAhead ahead) {
  kernels_.meet(rows_, centers_.in_sets(centers_.members()), rivals_, ahead);
  kernels_.find_winners(rivals_, scratch_.ends.data(), contests_, scratch_.winners.data());
  scratch_.close_rows.clear();
  for (std::size_t contest = 0; contest < contests_; ++contest) {
    if (scratch_.winners[contest] >= 0) {
      award(scratch_.winners[contest]);
    } else {
      scratch_.close_rows.push_back(rivals_.rows[first_meeting(contest)]);
    }
  }
}

void ElkanBatch::award(std::size_t meeting) {
  const std::size_t row = rivals_.rows[meeting];
  scratch_.labels[row] = rivals_.nearest[meeting];
  bounds_.upper[row] = rivals_.upper[meeting];
  rivals_.lower[meeting] = rivals_.lower_others[meeting];
}

template <class T>
void ElkanBatch::finish(LazyBlock<T>& rows, Team& team) {
  if (!scratch_.close_rows.empty())
    recheck(rows.with(scratch_.close_rows.data(), scratch_.close_rows.size()), team);
  kernels_.keep_bounds(rivals_, bounds_);
}

template <class T>
void ElkanBatch::recheck(const simd::PickedRows<T>& rows, Team& team) {
  Buffer<std::uint32_t>& pair_rows = scratch_.pair_rows;
  Buffer<std::int32_t>& pair_centers = scratch_.pair_centers;
  Buffer<std::uint32_t>& pair_meetings = scratch_.pair_meetings;
  for (auto* list : {&pair_rows, &pair_meetings}) list->resize(rivals_.count * centers_.members());
  pair_centers.resize(pair_rows.size());
  std::size_t pairs = 0;
  for (std::size_t contest = 0; contest < contests_; ++contest) {
    if (scratch_.winners[contest] >= 0) continue;
    const std::size_t begin = first_meeting(contest);
    const float reach = *std::min_element(rivals_.upper + begin, rivals_.upper + scratch_.ends[contest]);
    for (std::size_t meeting = begin; meeting < scratch_.ends[contest]; ++meeting) {
      if (rivals_.lower[meeting] > reach) continue;
      for (std::size_t center = rivals_.sets[meeting]; center < centers_.count(); center += bounds_.sets) {
        pair_rows[pairs] = rivals_.rows[meeting];
        pair_centers[pairs] = static_cast<std::int32_t>(center);
        pair_meetings[pairs++] = static_cast<std::uint32_t>(meeting);
      }
      rivals_.lower[meeting] = std::numeric_limits<float>::infinity();
    }
  }
  scratch_.squares.resize(pairs);
  const double* squares = scratch_.squares.data();
  const Blocks runs{pairs, 4 * rows_per_task(rows.cols)};
  for (std::size_t run = 0; run < runs.number(); ++run, team.poll()) {
    const std::size_t first = runs.begin(run);
    simd::kernels<simd::CenterKernels<T>>().squared_to_own(
        simd::pick_from(rows, &pair_rows[first], runs.end(run) - first), centers_.wide().values.data(),
        &pair_centers[first], &scratch_.squares[first]);
  }
  for (std::size_t begin = 0, end = 0; begin < pairs; begin = end) {
    while (end < pairs && pair_rows[end] == pair_rows[begin]) ++end;
    if (end - begin > 16) team.poll();  // They may all tie.
    const std::size_t winner = nearest_pair(simd::pick_from(rows, &pair_rows[begin], 1), begin, end);
    for (std::size_t pair = begin; pair < end; ++pair) {
      float& lower = rivals_.lower[pair_meetings[pair]];
      if (pair != winner) lower = std::clamp(centers_.frame().lower_bound(squares[pair]), 0.0F, lower);
    }
    scratch_.labels[pair_rows[winner]] = pair_centers[winner];
    bounds_.upper[pair_rows[winner]] = centers_.frame().upper_bound(squares[winner]);
  }
}

// Among one row's pairs. The reference decides between those that only the order of summation separates.
template <class T>
std::size_t ElkanBatch::nearest_pair(const simd::PickedRows<T>& row, std::size_t begin, std::size_t end) {
  const double* squares = scratch_.squares.data();
  const std::int32_t* centers = scratch_.pair_centers.data();
  const double* least = std::min_element(squares + begin, squares + end);
  const double reach = within_rounding_of(*least, row.cols);
  Buffer<std::uint32_t>& tied = scratch_.tied;
  tied.clear();
  for (std::size_t pair = begin; pair < end; ++pair) {
    if (squares[pair] <= reach) tied.push_back(centers[pair]);
  }
  if (tied.size() == 1) return least - squares;
  std::sort(tied.begin(), tied.end());
  simd::ExactNearest nearest{};
  exact_nearest(row, centers_.wide(), tied.data(), tied.size(), scratch_.lanes, &nearest);
  return std::find(centers + begin, centers + end, static_cast<std::int32_t>(tied[nearest.position])) -
         centers;
}

template void ElkanBatch::finish(LazyBlock<float>&, Team&);
template void ElkanBatch::finish(LazyBlock<double>&, Team&);

}  // namespace covey
