#include "search/sketched_search.hpp"

#include <algorithm>

namespace covey {
namespace {

// Beyond this, centres share bounds, so that a batch's stay in the cache.
constexpr std::size_t kMostBounds = 2048;
// With more in the centres, a batch could outlast the wait for a poll.
constexpr std::size_t kMostValues = std::size_t{1} << 24;

std::size_t room_for_bounds(const Matrix<double>& centers) {
  const std::size_t sketch = sizeof(float) * centers.cols;  // at most
  return sketch + sizeof(std::uint16_t) * std::min(centers.rows, kMostBounds);
}

}  // namespace

bool SketchedSearch::may_pay(std::size_t rows, std::size_t centers, std::size_t cols) {
  // The axes may turn out useless, and then must have cost little.
  return simd::kCoarseIsFaster && cols >= 192 && cols <= simd::kMostCoarseColumns &&
         centers <= simd::kLargestSet * kMostBounds && centers * cols <= kMostValues &&
         Sketcher::may_pay(rows / 2, centers, cols);
}

SketchedSearch::SketchedSearch(const Matrix<double>& centers, const Points& points, Team& team)
    : centers_(centers, points, room_for_bounds(centers), {}, team) {}

template <class T>
const std::int32_t* SketchedSearch::label(LazyBlock<T>& rows, Scratch& scratch, Team& team) const {
  const Sketcher& sketcher = *centers_.sketcher();
  const std::size_t count = rows.whole().count;
  const simd::FramedRows coarse = scratch.coarse.reserve(count, centers_.stride());
  const simd::FramedRows sketches = scratch.sketches.reserve(count, sketcher.words());
  centers_.coarsen(rows.whole(), scratch.framed, coarse);
  sketcher.draw(coarse, count, scratch.framed, sketches);
  float upper[kBatchRows];
  scratch.lower.resize(count * centers_.sets());
  ElkanBatch batch(coarse, sketches, count,
                   {upper, scratch.lower.data(), centers_.sets(), centers_.per_step()}, centers_,
                   scratch.batch);
  batch.search_all();
  batch.finish(rows, team);
  return batch.labels();
}

template const std::int32_t* SketchedSearch::label(LazyBlock<float>&, Scratch&, Team&) const;
template const std::int32_t* SketchedSearch::label(LazyBlock<double>&, Scratch&, Team&) const;

}  // namespace covey
