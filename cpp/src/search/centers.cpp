#include "covey/centers.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/checks.hpp"
#include "core/polling.hpp"
#include "core/rows.hpp"
#include "core/weights.hpp"
#include "search/center_distances.hpp"
#include "search/nearest.hpp"
#include "search/points.hpp"
#include "search/sparse_centers.hpp"

namespace covey {
namespace {

// Up to this many rows, preparing the screen costs more than the reference search.
constexpr std::size_t kFewRows = 16;

// A checked query. Dense rows are not checked up front: the search meets any bad value, which saves a pass.
class Query {
 public:
  Query(const DataView& data, const Centers& centers, const Execution& execution)
      : team_(execution),
        points_{data},
        centers_(centers.rows),
        is_cosine_(centers.metric == CenterMetric::cosine) {
    check_shape(data);
    check_matrix(centers_, "cluster_centers_");
    require(centers_.cols() == data.cols(), "X has ", data.cols(), " features, but the centres have ",
            centers_.cols(), ".");
    require(centers_.rows() <= std::numeric_limits<std::int32_t>::max(), "There are too many centres.");
    if (is_cosine_) {
      scales_ = unit_scales(data, team_);
      points_.scales = scales_.data();
    } else if (data.is_sparse() || data.rows() <= kFewRows) {
      check_values(data, team_);
    }
    if (!centers_.visit([](const auto& view) { return view.has_contiguous_rows(); }))
      centers_ = wide_centers();
  }

  std::vector<std::int32_t> labels() {
    std::vector<std::int32_t> labels = result_vector<std::int32_t>(points_.rows(), team_);
    for_each_batch([&](std::size_t first, std::size_t count, const std::int32_t* found, std::size_t,
                       std::size_t) { std::copy_n(found, count, labels.data() + first); });
    return labels;
  }

  double inertia(Span<double> sample_weight) {
    const Weights weights(sample_weight, points_.rows());
    const CenterDistances distances(points_, wide_centers(), team_);
    PerWorker<CenterDistances::Scratch> scratches(team_.size());
    std::vector<double> parts(blocks(1).number());
    for_each_batch([&](std::size_t first, std::size_t count, const std::int32_t* found, std::size_t block,
                       std::size_t worker) {
      double squares[kBatchRows];
      distances.to_own(first, nullptr, count, found, squares, scratches[worker]);
      parts[block] += weights.weighted_sum(squares, first, first + count);
    });
    return std::accumulate(parts.begin(), parts.end(), 0.0) / (is_cosine_ ? 2 : 1);
  }

  template <class Out>
  void distances(Out* out) {
    if (points_.data.is_sparse()) return sparse_distances(out);
    if constexpr (std::is_same_v<Out, float>) {
      if (points_.data.is_float32() && centers_.is_float32() && dense_distances<float>(out)) return;
    }
    if (!dense_distances<double>(out)) check_values(points_.data, team_);
  }

 private:
  static constexpr std::size_t kBatchRows = 256;

  const Matrix<double>& wide_centers() {
    if (wide_.rows == 0) wide_ = checked_copy(centers_, "cluster_centers_");
    return wide_;
  }

  // `cost` is that of a distance, relative to the screen's.
  Blocks blocks(std::size_t cost) const {
    const std::size_t per_row = (points_.values_per_row() + 8) * (cost * centers_.rows() + 32) / 16;
    return {points_.rows(), round_up(rows_per_task(per_row), cost == 1 ? 128 : 32)};
  }

  // Calls `use(first, count, labels, block, worker)` for each batch of rows, in order within a block.
  template <class Use>
  void for_each_batch(const Use& use) {
    if (points_.data.is_sparse()) return label_sparse(use);
    with_value_type(points_.data, [&](auto zero) {
      return points_.rows() <= kFewRows ? label_few<decltype(zero)>(use) : label_dense<decltype(zero)>(use);
    });
  }

  // The centres that only rounding separates from a row's nearest. One long row fills the lanes by its
  // columns.
  std::vector<std::uint32_t> closest_centers(std::size_t row) const {
    Buffer<double> squares(centers_.rows());
    centers_.visit([&](const auto& view) {
      simd::kernels<simd::CenterKernels<typename std::decay_t<decltype(view)>::Value>>().squared_to_own(
          simd::pick_all(view), points_.take({row}).row(0), nullptr, squares.data());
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
    use(0, points_.rows(), labels, 0, 0);
  }

  template <class T, class Use>
  void label_dense(const Use& use) {
    // A group's panels should stay in the second-level cache, and its slots take few bits from the scores.
    const std::size_t group_size = std::clamp<std::size_t>(65536 / points_.cols() / 48 * 48, 48, 480);
    std::vector<std::uint32_t> order(centers_.rows());
    std::iota(order.begin(), order.end(), 0);
    NearestCenters search(centers_, std::is_same_v<T, float>, group_size, std::move(order));
    search.refresh(team_);

    struct Scratch {
      NearestScratch search;
      Buffer<T> copied;
      Buffer<float> bounds;
    };
    PerWorker<Scratch> scratches(team_.size());
    const std::size_t batch = std::min({search.batch_rows(), points_.rows(), kBatchRows});
    const Blocks cut = blocks(1);
    std::atomic<bool> all_usable{true};
    team_.begin_stage("Labelling", cut.number());
    team_.for_each(cut.number(), [&](std::size_t block, std::size_t worker) {
      Scratch& scratch = scratches[worker];
      scratch.bounds.resize(batch * (search.groups() + 1));
      const RowBounds bounds{scratch.bounds.data(), scratch.bounds.data() + batch, batch};
      std::int32_t labels[kBatchRows];
      for (std::size_t first = cut.begin(block); first < cut.end(block); first += batch) {
        const auto rows = points_.block(first, std::min(first + batch, cut.end(block)), scratch.copied);
        if (!search.search(rows, nullptr, bounds, labels, scratch.search, team_) &&
            all_usable.exchange(false)) {
          Team alone(team_.nested(1));
          check_values(points_.data, alone);
        }
        use(first, rows.count, labels, block, worker);
      }
      team_.advance();
    });
  }

  template <class Use>
  void label_sparse(const Use& use) {
    SparseCenters centers(centers_, SparseCenters::Use::labels);
    centers.refresh(points_.rows() * points_.values_per_row(), team_);
    PerWorker<SparseCenters::Scratch> scratches(team_.size());
    std::uint32_t every[kBatchRows];
    std::iota(every, every + kBatchRows, 0);
    const Blocks cut = blocks(1);
    team_.for_each(cut.number(), [&](std::size_t block, std::size_t worker) {
      std::int32_t labels[kBatchRows];
      double leads[kBatchRows];
      for (std::size_t first = cut.begin(block); first < cut.end(block); first += kBatchRows) {
        const std::size_t count = std::min(kBatchRows, cut.end(block) - first);
        centers.label(points_, first, {every, count}, labels, leads, scratches[worker]);
        use(first, count, labels, block, worker);
      }
    });
  }

  template <class Out>
  void sparse_distances(Out* out) {
    SparseCenters centers(centers_, SparseCenters::Use::distances);
    centers.refresh(points_.rows() * points_.values_per_row(), team_);
    const std::size_t count = centers_.rows();
    team_.for_blocks(blocks(1), [&](std::size_t begin, std::size_t end, std::size_t) {
      SparseRow stored;
      Buffer<double> squares;
      for (std::size_t row = begin; row < end; ++row) {
        points_.read(row, stored);
        centers.to_all(stored, squares);
        std::transform(squares.data(), squares.data() + count, out + row * count, [&](double square) {
          return static_cast<Out>(is_cosine_ ? square / 2 : std::sqrt(square));
        });
      }
    });
  }

  // Computes in T, and rounds to Out. False if T was too narrow, or a row is not finite.
  template <class T, class Out>
  bool dense_distances(Out* out) {
    struct Scratch {
      Buffer<T> copied, lanes, wide;
    };
    Buffer<T> converted;
    const std::size_t count = centers_.rows();
    const simd::PickedRows<T> centers = simd::pick_all(contiguous_rows(centers_, 0, count, converted));
    PerWorker<Scratch> scratches(team_.size());
    std::atomic<bool> accurate{true};
    team_.for_blocks(blocks(4), [&](std::size_t begin, std::size_t end, std::size_t worker) {
      Scratch& scratch = scratches[worker];
      scratch.lanes.resize(simd::center_scratch_size(points_.cols()));
      const auto fill = [&](T* to) {
        const auto rows = points_.block(begin, end, scratch.copied);
        if (!simd::kernels<simd::CenterKernels<T>>().distances(rows, centers, is_cosine_,
                                                               scratch.lanes.data(), to))
          accurate = false;
      };
      if constexpr (std::is_same_v<T, Out>) {
        fill(out + begin * count);
      } else {
        scratch.wide.resize((end - begin) * count);
        fill(scratch.wide.data());
        copy_rows(MatrixView<T>{scratch.wide.data(), end - begin, count}, 0, end - begin,
                  out + begin * count);
      }
    });
    return accurate;
  }

  Team team_;
  Points points_;
  DataView centers_;  // with contiguous rows
  bool is_cosine_;
  Buffer<double> scales_;
  Matrix<double> wide_;
};

}  // namespace

std::vector<std::int32_t> nearest_centers(const DataView& points, const Centers& centers,
                                          const Execution& execution) {
  return Query(points, centers, execution).labels();
}

double inertia(const DataView& points, const Centers& centers, Span<double> sample_weight,
               const Execution& execution) {
  return Query(points, centers, execution).inertia(sample_weight);
}

void center_distances(const DataView& points, const Centers& centers, double* out,
                      const Execution& execution) {
  Query(points, centers, execution).distances(out);
}

void center_distances(const DataView& points, const Centers& centers, float* out,
                      const Execution& execution) {
  Query(points, centers, execution).distances(out);
}

}  // namespace covey
