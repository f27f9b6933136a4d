// Each row's nearest centre, and the inertia.
#include "covey/centers.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>

#include "core/checks.hpp"
#include "core/floats.hpp"
#include "core/polling.hpp"
#include "core/rows.hpp"
#include "core/weights.hpp"
#include "search/cells.hpp"
#include "search/center_distances.hpp"
#include "search/landmarks.hpp"
#include "search/nearest.hpp"
#include "search/query.hpp"
#include "search/sketched_search.hpp"
#include "search/sparse_centers.hpp"

namespace covey {
namespace {

// Up to this many rows, preparing the screen costs more than the reference search.
constexpr std::size_t kFewRows = 16;

template <class T>
const simd::CenterKernels<T>& kernels_for(const simd::PickedRows<T>&) {
  return simd::kernels<simd::CenterKernels<T>>();
}

class LabelQuery : Query {
 public:
  LabelQuery(const DataView& data, const Centers& centers, const Execution& execution)
      : Query(data, centers, execution) {
    if (!is_cosine_ && !data.is_sparse() && data.rows() <= kFewRows) check_values(data, team_);
    if (data.is_sparse()) return;
    if (!is_cosine_ && Cells::may_pay(data.rows(), centers_.rows(), data.cols())) {
      if (cells_.emplace(data, wide_centers(), team_).pay()) return;
      cells_.reset();
    }
    if (Landmarks::may_pay(data.rows(), centers_.rows(), data.cols())) {
      if (landmarks_.emplace(wide_centers(), data.is_float32(), team_).pay()) return;
      landmarks_.reset();
    }
    if (!SketchedSearch::may_pay(data.rows(), centers_.rows(), data.cols())) return;
    check_values(data, team_);
    if (!sketches_.emplace(wide_centers(), points_, team_).pay()) sketches_.reset();
  }

  std::vector<std::int32_t> labels() {
    std::vector<std::int32_t> labels = result_vector<std::int32_t>(points_.rows(), team_);
    if (points_.data.is_sparse()) {
      label_sparse(labels.data());
    } else {
      for_each_batch([&](std::size_t first, const auto& rows, const std::int32_t* found, std::size_t) {
        std::copy_n(found, rows.count, labels.data() + first);
      });
    }
    return labels;
  }

  double inertia(Span<double> sample_weight) {
    const Weights weights(sample_weight, points_.rows());
    if (points_.data.is_sparse()) return inertia_of_sparse(weights) / (is_cosine_ ? 2 : 1);
    const Matrix<double>& centers = wide_centers();
    if (has_few_long_centers())
      return inertia_without_labels(CenterDistances(points_, centers, team_), weights) / (is_cosine_ ? 2 : 1);
    std::vector<double> parts(tasks().number());
    for_each_batch([&](std::size_t first, const auto& rows, const std::int32_t* found, std::size_t block) {
      double squares[kGroupedBatchRows];
      kernels_for(rows).squared_to_own(rows, centers.values.data(), found, squares);
      parts[block] += weights.weighted_sum(squares, first, first + rows.count);
    });
    return std::accumulate(parts.begin(), parts.end(), 0.0) / (is_cosine_ ? 2 : 1);
  }

 private:
  static constexpr std::size_t kBatchRows = 256;
  static constexpr std::size_t kGroupedBatchRows = 1024;  // Landmarks spread a batch over many groups.

  Blocks tasks() const {
    if (sketches_) return {points_.rows(), SketchedSearch::kBatchRows};
    return landmarks_ || cells_ ? Blocks{points_.rows(), kGroupedBatchRows} : blocks(1);
  }

  bool has_few_long_centers() const {
    return centers_.rows() <= 4 && points_.cols() >= 32 && has_contiguous_rows(points_.data);
  }

  // Measuring to each of a few centres costs less than a search, and the least distance needs no label.
  double inertia_without_labels(const CenterDistances& distances, const Weights& weights) {
    constexpr std::size_t kRows = 8;  // They stay in the cache from one centre to the next.
    std::atomic<bool> all_usable{true};
    const double sum = team_.sum(blocks(1), [&](std::size_t begin, std::size_t end, std::size_t) {
      CenterDistances::Scratch scratch;
      std::vector<double> least(end - begin, kInfinity);
      for (std::size_t first = begin; first < end; first += kRows) {
        const std::size_t count = std::min(kRows, end - first);
        for (std::size_t center = 0; center < centers_.rows(); ++center) {
          std::int32_t labels[kRows];
          double squares[kRows];
          std::fill_n(labels, kRows, static_cast<std::int32_t>(center));
          distances.to_own(first, nullptr, count, labels, squares, scratch);
          for (std::size_t i = 0; i < count; ++i)
            least[first - begin + i] = std::min(least[first - begin + i], squares[i]);
        }
      }
      if (*std::max_element(least.begin(), least.end()) >= kLargestValue * kLargestValue) all_usable = false;
      return weights.weighted_sum(least.data(), begin, end);
    });
    if (!all_usable) check_values(points_.data, team_);
    return sum;
  }

  // Sparse rows meet all of a few centres in one pass, which needs no label.
  double inertia_of_sparse(const Weights& weights) {
    const bool are_few = centers_.rows() <= 4;
    const SparseCenters centers =
        sparse_centers(are_few ? SparseCenters::Use::distances : SparseCenters::Use::labels);
    PerWorker<SparseCenters::Scratch> scratches(team_.size());
    return team_.sum(tasks(), [&](std::size_t begin, std::size_t end, std::size_t worker) {
      SparseCenters::Scratch& scratch = scratches[worker];
      double sum = 0;
      for (std::size_t first = begin; first < end; first += kBatchRows) {
        const std::size_t count = std::min(kBatchRows, end - first);
        std::int32_t labels[kBatchRows];
        double least[kBatchRows];
        if (!are_few) label_sparse_batch(centers, first, count, labels, scratch);
        for (std::size_t i = 0; i < count; ++i) {
          points_.read(first + i, scratch.row);
          if (are_few) {
            centers.to_all(scratch.row, scratch.squares);
            least[i] = *std::min_element(scratch.squares.data(), scratch.squares.data() + centers_.rows());
          } else {
            least[i] = centers.to_one(scratch.row, labels[i]);
          }
        }
        sum += weights.weighted_sum(least, first, first + count);
      }
      return sum;
    });
  }

  // Calls `use(first, rows, labels, block)` for each batch of dense rows, in order within a block.
  template <class Use>
  void for_each_batch(const Use& use) {
    if (cells_) return label_in_cells(use);
    with_value_type(points_.data, [&](auto zero) {
      if (sketches_) return label_by_sketches<decltype(zero)>(use);
      return points_.rows() <= kFewRows ? label_few<decltype(zero)>(use) : label_dense<decltype(zero)>(use);
    });
  }

  // The centres that only rounding separates from a row's nearest. One long row fills the lanes by its
  // columns.
  std::vector<std::uint32_t> closest_centers(std::size_t row) const {
    Buffer<double> squares(centers_.rows());
    centers_.visit([&](const auto& view) {
      const auto centers = simd::pick_all(view);
      kernels_for(centers).squared_to_own(centers, points_.take({row}).row(0), nullptr, squares.data());
    });
    const double reach =
        within_rounding_of(*std::min_element(squares.begin(), squares.end()), points_.cols());
    std::vector<std::uint32_t> close;
    for (std::uint32_t center = 0; center < squares.size(); ++center) {
      if (squares[center] <= reach) close.push_back(center);
    }
    return close;
  }

  template <class T, class Use>
  void label_few(const Use& use) {
    Buffer<T> copied;
    Buffer<double> lanes;
    simd::ExactNearest found[kFewRows];
    std::int32_t labels[kFewRows];
    const simd::PickedRows<T> rows = points_.block(0, points_.rows(), copied);
    if (rows.count <= 4 && rows.cols >= 32) {
      for (std::size_t i = 0; i < rows.count; ++i) {
        const std::vector<std::uint32_t> close = closest_centers(i);
        exact_nearest(simd::part_of(rows, i, 1), centers_, close.data(), close.size(), lanes, found + i);
        found[i].position = close[found[i].position];
      }
    } else {
      exact_nearest(rows, centers_, nullptr, centers_.rows(), lanes, found);
    }
    for (std::size_t i = 0; i < points_.rows(); ++i) labels[i] = static_cast<std::int32_t>(found[i].position);
    use(0, rows, labels, 0);
  }

  template <class T, class Use>
  void label_dense(const Use& use) {
    // A group's panels should stay in the second-level cache, and its slots take few bits from the scores.
    const std::size_t group_size = std::clamp<std::size_t>(65536 / points_.cols() / 48 * 48, 48, 480);
    std::vector<std::uint32_t> order(centers_.rows());
    std::iota(order.begin(), order.end(), 0);
    NearestCenters search(centers_, std::is_same_v<T, float>,
                          landmarks_ ? landmarks_->group_size() : group_size,
                          landmarks_ ? landmarks_->order() : order);
    search.refresh(team_);

    struct Scratch {
      NearestScratch search;
      Landmarks::Scratch landmarks;
      RowReader<T> reader;
      Buffer<float> bounds;
    };
    PerWorker<Scratch> scratches(team_.size());
    const std::size_t batch =
        std::min({search.batch_rows(), points_.rows(), landmarks_ ? kGroupedBatchRows : kBatchRows});
    const Blocks cut = tasks();
    std::atomic<bool> all_usable{true};
    team_.begin_stage("Labelling", cut.number());
    team_.for_each(cut.number(), [&](std::size_t block, std::size_t worker) {
      Scratch& scratch = scratches[worker];
      scratch.bounds.resize(batch * (search.groups() + 1));
      const RowBounds bounds{scratch.bounds.data(), scratch.bounds.data() + batch, batch};
      std::int32_t labels[kGroupedBatchRows];
      std::int32_t nearby[kGroupedBatchRows];
      for (std::size_t first = cut.begin(block); first < cut.end(block); first += batch) {
        const auto rows =
            scratch.reader.read(points_, first, std::min(first + batch, cut.end(block)), cut.end(block));
        if (landmarks_) landmarks_->bound(rows, search.frame(), bounds, nearby, scratch.landmarks, team_);
        if (!search.search(rows, landmarks_ ? nearby : nullptr, bounds, labels, scratch.search, team_) &&
            all_usable.exchange(false)) {
          Team alone(team_.nested(1));
          check_values(points_.data, alone);
        }
        use(first, rows, labels, block);
      }
      team_.advance();
    });
  }

  template <class T, class Use>
  void label_by_sketches(const Use& use) {
    PerWorker<std::pair<SketchedSearch::Scratch, Buffer<T>>> scratches(team_.size());
    const Blocks cut = tasks();
    team_.begin_stage("Labelling", cut.number());
    team_.for_each(cut.number(), [&](std::size_t block, std::size_t worker) {
      LazyBlock<T> rows(points_, cut.begin(block), cut.end(block), scratches[worker].second);
      const std::int32_t* labels = sketches_->label(rows, scratches[worker].first, team_);
      use(cut.begin(block), rows.whole(), labels, block);
      team_.advance();
    });
  }

  template <class Use>
  void label_in_cells(const Use& use) {
    const Blocks cut = tasks();
    std::atomic<bool> all_usable{true};
    team_.begin_stage("Labelling", cut.number());
    team_.for_each(cut.number(), [&](std::size_t block, std::size_t) {
      double rows[Cells::kBatchRows * Cells::kMostColumns];
      std::int32_t labels[Cells::kBatchRows];
      for (std::size_t first = cut.begin(block); first < cut.end(block) && all_usable;
           first += Cells::kBatchRows) {
        const std::size_t count = std::min(Cells::kBatchRows, cut.end(block) - first);
        copy_rows(points_.data, first, first + count, rows);
        if (!cells_->label(rows, count, labels, team_)) all_usable = false;
        use(first, simd::pick_all(MatrixView<double>{rows, count, points_.cols()}), labels, block);
      }
      team_.advance();
    });
    if (!all_usable) check_values(points_.data, team_);
  }

  void label_sparse_batch(const SparseCenters& centers, std::size_t first, std::size_t count,
                          std::int32_t* labels, SparseCenters::Scratch& scratch) const {
    std::uint32_t every[kBatchRows];
    double leads[kBatchRows];
    std::iota(every, every + count, 0);
    centers.label(points_, first, {every, count}, labels, leads, scratch);
  }

  void label_sparse(std::int32_t* out) {
    const SparseCenters centers = sparse_centers(SparseCenters::Use::labels);
    PerWorker<SparseCenters::Scratch> scratches(team_.size());
    team_.for_blocks(tasks(), [&](std::size_t begin, std::size_t end, std::size_t worker) {
      for (std::size_t first = begin; first < end; first += kBatchRows)
        label_sparse_batch(centers, first, std::min(kBatchRows, end - first), out + first, scratches[worker]);
    });
  }

  std::optional<Cells> cells_;
  std::optional<Landmarks> landmarks_;
  std::optional<SketchedSearch> sketches_;
};

}  // namespace

std::vector<std::int32_t> nearest_centers(const DataView& points, const Centers& centers,
                                          const Execution& execution) {
  return LabelQuery(points, centers, execution).labels();
}

double inertia(const DataView& points, const Centers& centers, Span<double> sample_weight,
               const Execution& execution) {
  return LabelQuery(points, centers, execution).inertia(sample_weight);
}

}  // namespace covey
