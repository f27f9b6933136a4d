// For long rows, where a distance costs far more than a bound: each row keeps a lower bound for every centre
// (Elkan 2003), or for every few if there is no room, and meets only the centres that these leave in doubt.
//
// Distances are bounded from the rows rounded to 16 bits. What that leaves open is measured in float64, and
// the reference decides near ties.
#include <algorithm>
#include <atomic>
#include <utility>

#include "core/rows.hpp"
#include "kmeans/assigner.hpp"
#include "search/coarse_centers.hpp"
#include "search/elkan_batch.hpp"
#include "search/row_copy.hpp"

namespace covey {
namespace {

// Bounds and sketches may take 72 bytes a row, and what the copy leaves of the input's size.
std::size_t room_for_bounds(const Points& points, std::size_t centers) {
  const std::size_t bytes = points.cols() * (points.data.is_float32() ? 4 : 8) + 72;
  const std::size_t copied =
      elkan_keeps_copy(points, centers) ? 4 * round_up(ceil_div(points.cols(), 2), simd::kMaxLanes) : 0;
  return bytes - copied;
}

template <class T>
class ElkanAssigner final : public Assigner {
 public:
  ElkanAssigner(const Points& points, const Weights& weights, const Matrix<double>& centers, Team& team,
                std::optional<std::size_t> sketch_cols)
      : points_(points),
        weights_(weights),
        team_(team),
        centers_(centers, points, room_for_bounds(points, centers.rows), sketch_cols, team),
        blocks_(assignment_blocks(points.rows(), centers.rows, points.cols())),
        keeps_copy_(elkan_keeps_copy(points, centers.rows)),
        coarse_(copy_.reserve(keeps_copy_ ? points.rows() : 0, centers_.stride())),
        sketches_(sketcher() != nullptr ? sketch_storage_.reserve(points.rows(), sketcher()->words())
                                        : simd::FramedRows{}),
        labels_(points.rows(), -1),
        upper_(points.rows()),
        lower_(points.rows() * centers_.sets()),
        scratches_(team.size()) {}

  void assign(ClusterTotals* totals) override {
    // Rounds pick scattered rows, so a run that goes on repays a copy of rows that are not contiguous.
    if (++rounds_ == 4 && totals != nullptr && picked_ > points_.rows() / 256)
      points_.data = rows_.if_room(points_.data, team_);
    picked_ = 0;
    summaries_.gather(blocks_.number(), totals, team_,
                      [&](std::size_t block, ClusterTotals* changes, std::size_t worker) {
                        summarise(block, changes, scratches_[worker]);
                      });
  }

  void centers_moved(const std::vector<double>& squared_moves) override {
    centers_.moved(squared_moves, team_);
  }

  std::vector<std::int32_t>& labels() override { return labels_; }

 private:
  struct Scratch {
    ElkanScratch batch;
    Buffer<std::uint32_t> doubtful, doubtful_next;
    Buffer<T> copied;
    FramedBuffer framed, coarse;
    Moves moves;
  };

  const Sketcher* sketcher() const { return centers_.sketcher(); }

  simd::SetBounds bounds_from(std::size_t row) {
    return {upper_.data() + row, lower_.data() + row * centers_.sets(), centers_.sets(), centers_.per_step()};
  }

  void list_doubtful(std::size_t begin, std::size_t end, Buffer<std::uint32_t>& doubtful) {
    doubtful.resize(end - begin);
    doubtful.resize(simd::kernels<simd::ElkanKernels>().widen(bounds_from(begin), end - begin,
                                                              labels_.data() + begin, centers_.drifts(),
                                                              centers_.set_drifts(), doubtful.data()));
  }

  // A run of consecutive rows at a time, each to its own place in the batch.
  void coarsen_doubtful(LazyBlock<T>& block, const simd::FramedRows& out, Scratch& scratch) const {
    const Buffer<std::uint32_t>& listed = scratch.doubtful;
    const simd::PickedRows<T> rows = block.with(listed.data(), listed.size());
    for (std::size_t first = 0, end = 0; first < listed.size(); first = end) {
      while (end < listed.size() && listed[end] - listed[first] == end - first) ++end;
      centers_.coarsen(simd::part_of(rows, listed[first], end - first), scratch.framed,
                       rows_from(out, listed[first]));
    }
  }

  simd::RowsAhead rows_ahead(std::size_t begin, Span<std::uint32_t> rows) const {
    if (rows.empty()) return {};
    const std::size_t bytes = coarse_.stride * sizeof(float);
    if (keeps_copy_)
      return {rows_from(coarse_, begin).values, static_cast<std::ptrdiff_t>(bytes), bytes, rows.data(),
              rows.size()};
    return points_.data.visit([&](const auto& view) -> simd::RowsAhead {
      if (!view.has_contiguous_rows()) return {};
      return {view.row(begin), view.row_stride * std::ptrdiff_t{sizeof(T)}, view.cols * sizeof(T),
              rows.data(), rows.size()};
    });
  }

  void summarise(std::size_t block, ClusterTotals* changes, Scratch& scratch) {
    // A batch's rows stay in the second-level cache from one of its steps to the next.
    const std::size_t size =
        std::clamp<std::size_t>(round_up(32768 / coarse_.stride, simd::kMaxLanes), 32, 256);
    const auto after = [&](std::size_t row) { return std::min(row + size, blocks_.end(block)); };
    std::size_t begin = blocks_.begin(block);
    if (rounds_ > 1) list_doubtful(begin, after(begin), scratch.doubtful_next);
    for (std::size_t end = after(begin); begin < end; begin = std::exchange(end, after(end))) {
      LazyBlock<T> rows(points_, begin, end, scratch.copied);
      const simd::FramedRows coarse = keeps_copy_
                                          ? rows_from(coarse_, begin)
                                          : scratch.coarse.reserve(size + simd::kMaxLanes, coarse_.stride);
      const simd::FramedRows sketches = sketcher() != nullptr ? rows_from(sketches_, begin) : sketches_;
      ElkanBatch batch(coarse, sketches, end - begin, bounds_from(begin), centers_, scratch.batch);
      if (rounds_ > 1) {
        // The next batch's rows are listed now, to be fetched while this one is multiplied.
        scratch.doubtful.swap(scratch.doubtful_next);
        list_doubtful(end, after(end), scratch.doubtful_next);
        if (!keeps_copy_) coarsen_doubtful(rows, coarse, scratch);
        batch.search(scratch.doubtful, labels_.data() + begin, rows_ahead(end, scratch.doubtful_next));
      } else {
        centers_.coarsen(rows.whole(), scratch.framed, coarse);
        if (sketcher() != nullptr) sketcher()->draw(coarse, end - begin, scratch.framed, sketches);
        batch.search_all();
      }
      batch.finish(rows, team_);
      Moves::Writer moves = scratch.moves.start(end - begin, weights_.from(begin));
      for (std::uint32_t i = 0; i < end - begin; ++i) {
        const std::int32_t to = batch.labels()[i];
        if (labels_[begin + i] != to) moves.add(i, std::exchange(labels_[begin + i], to), to);
      }
      picked_.fetch_add(moves.count + batch.close_calls(), std::memory_order_relaxed);
      if (changes != nullptr && moves.count > 0)
        changes->move_rows(rows.with(moves.rows, moves.count), moves);
      team_.poll();
    }
  }

  Points points_;
  const Weights& weights_;
  Team& team_;
  CoarseCenters centers_;
  Blocks blocks_;
  bool keeps_copy_;
  FramedBuffer copy_, sketch_storage_;
  simd::FramedRows coarse_, sketches_;
  std::vector<std::int32_t> labels_;
  Buffer<float> upper_;
  Buffer<std::uint16_t> lower_;
  RowCopy rows_;
  std::size_t rounds_ = 0;
  std::atomic<std::size_t> picked_{0};  // rows that the latest round read again
  PerWorker<Scratch> scratches_;
  BlockSummaries summaries_;
};

}  // namespace

// With many centres the room is better spent on bounds. Cosine promises no large copy of contiguous rows.
bool elkan_keeps_copy(const Points& points, std::size_t centers) {
  return centers <= points.cols() && (points.scales == nullptr || !has_contiguous_rows(points.data) ||
                                      points.rows() * points.cols() <= kMostValuesInSmallCopy);
}

std::size_t elkan_set_size(const Points& points, std::size_t centers) {
  return ceil_div(centers, CoarseCenters::most_sets(room_for_bounds(points, centers)));
}

std::unique_ptr<Assigner> elkan_assigner(const Points& points, const Weights& weights,
                                         const Matrix<double>& centers, Team& team,
                                         std::optional<std::size_t> sketch_cols) {
  if (points.data.is_float32())
    return std::make_unique<ElkanAssigner<float>>(points, weights, centers, team, sketch_cols);
  return std::make_unique<ElkanAssigner<double>>(points, weights, centers, team, sketch_cols);
}

}  // namespace covey
