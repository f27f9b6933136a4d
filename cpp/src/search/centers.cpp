#include "covey/centers.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/checks.hpp"
#include "core/rows.hpp"
#include "core/weights.hpp"
#include "search/nearest.hpp"

namespace covey {
namespace {

// Up to this many rows, preparing the screen costs more than the reference search.
constexpr std::size_t kFewRows = 16;

// A checked query. Dense rows are not checked here: the search meets any bad value, which saves a pass.
class Query {
 public:
  Query(const DataView& points, const DataView& centers, Team& team) : centers_(centers) {
    check_shape(points);
    check_matrix(centers, "cluster_centers_");
    require(centers.cols() == points.cols(), "X has ", points.cols(), " features, but the centres have ",
            centers.cols(), ".");
    require(centers.rows() <= std::numeric_limits<std::int32_t>::max(), "There are too many centres.");
    if (points.is_sparse()) check_values(points, team);
    if (!centers.visit([](const auto& view) { return view.has_contiguous_rows(); })) {
      copy_ = checked_copy(centers, "cluster_centers_");
      centers_ = copy_;
    }
  }

  const DataView& centers() const { return centers_; }

 private:
  Matrix<double> copy_;
  DataView centers_;
};

Blocks query_blocks(const DataView& points, std::size_t centers, std::size_t multiple) {
  const std::size_t cost = (points.cols() + 8) * (centers + 32) / 16;
  return {points.rows(), round_up(rows_per_task(cost), multiple)};
}

// Calls `use(rows, first, labels, block)` for each batch of rows, which starts at row `first`. `prepare` is
// told the number of blocks beforehand; one thread takes the batches of a block in order.
template <class T, class Prepare, class Use>
void label_batches(const DataView& points, const DataView& centers, Team& team, const Prepare& prepare,
                   const Use& use) {
  if (points.rows() <= kFewRows) {
    check_values(points, team);
    Buffer<T> copied;
    Buffer<double> lanes;
    simd::ExactNearest found[kFewRows];
    std::int32_t labels[kFewRows];
    const MatrixView<T> rows = contiguous_rows(points, 0, points.rows(), copied);
    exact_nearest(simd::pick_all(rows), centers, nullptr, centers.rows(), lanes, found);
    for (std::size_t i = 0; i < rows.rows; ++i) labels[i] = static_cast<std::int32_t>(found[i].position);
    prepare(1);
    return use(rows, 0, labels, 0);
  }

  // A group's panels should stay in the second-level cache, and its slots take few bits from the scores.
  const std::size_t group_size = std::clamp<std::size_t>(65536 / points.cols() / 48 * 48, 48, 480);
  std::vector<std::uint32_t> order(centers.rows());
  std::iota(order.begin(), order.end(), 0);
  NearestCenters search(centers, points.is_float32(), group_size, std::move(order));
  search.refresh(team);

  struct Scratch {
    NearestScratch search;
    Buffer<T> copied;
    Buffer<float> bounds;
    Buffer<std::int32_t> labels;
  };
  PerWorker<Scratch> scratches(team.size());
  const std::size_t batch = std::min({search.batch_rows(), points.rows(), std::size_t{256}});
  const Blocks blocks = query_blocks(points, centers.rows(), batch);
  std::atomic<bool> checked{false};
  prepare(blocks.number());
  team.begin_stage("Labelling", blocks.number());
  team.for_each(blocks.number(), [&](std::size_t block, std::size_t worker) {
    Scratch& scratch = scratches[worker];
    scratch.bounds.resize(batch * (search.groups() + 1));
    scratch.labels.resize(batch);
    const RowBounds bounds{scratch.bounds.data(), scratch.bounds.data() + batch, batch};
    for (std::size_t first = blocks.begin(block); first < blocks.end(block); first += batch) {
      const MatrixView<T> rows =
          contiguous_rows(points, first, std::min(first + batch, blocks.end(block)), scratch.copied);
      if (!search.search(simd::pick_all(rows), nullptr, bounds, scratch.labels.data(), scratch.search,
                         team) &&
          !checked.exchange(true)) {
        Team alone(team.nested(1));
        check_values(points, alone);
      }
      use(rows, first, scratch.labels.data(), block);
    }
    team.advance();
  });
}

template <class T>
MatrixView<T> as_rows_of(const DataView& matrix, Buffer<T>& storage) {
  return contiguous_rows(matrix, 0, matrix.rows(), storage);
}

// Computes in T, and rounds to Out. False if T was too narrow, or a row is not finite.
template <class T, class Out>
bool write_distances(const DataView& points, const DataView& centers, Out* out, Team& team) {
  struct Scratch {
    Buffer<T> copied, lanes, wide;
  };
  Buffer<T> converted;
  const simd::PickedRows<T> all_centers = simd::pick_all(as_rows_of(centers, converted));
  PerWorker<Scratch> scratches(team.size());
  std::atomic<bool> accurate{true};
  team.for_blocks(query_blocks(points, 4 * centers.rows(), 32), [&](std::size_t begin, std::size_t end,
                                                                    std::size_t worker) {
    Scratch& scratch = scratches[worker];
    scratch.lanes.resize(simd::center_scratch_size(points.cols()));
    const auto fill = [&](T* to) {
      const auto rows = simd::pick_all(contiguous_rows(points, begin, end, scratch.copied));
      if (!simd::kernels<simd::CenterKernels<T>>().distances(rows, all_centers, scratch.lanes.data(), to))
        accurate = false;
    };
    if constexpr (std::is_same_v<T, Out>) {
      fill(out + begin * centers.rows());
    } else {
      scratch.wide.resize((end - begin) * centers.rows());
      fill(scratch.wide.data());
      copy_rows(MatrixView<T>{scratch.wide.data(), end - begin, centers.rows()}, 0, end - begin,
                out + begin * centers.rows());
    }
  });
  return accurate;
}

template <class Out>
void distances_as(const DataView& points, const DataView& centers, Out* out, const Execution& execution) {
  Team team(execution);
  const Query query(points, centers, team);
  if constexpr (std::is_same_v<Out, float>) {
    if (points.is_float32() && centers.is_float32() && write_distances<float>(points, centers, out, team))
      return;
  }
  if (!write_distances<double>(points, centers, out, team)) check_values(points, team);
}

}  // namespace

std::vector<std::int32_t> nearest_centers(const DataView& points, const DataView& centers,
                                          const Execution& execution) {
  Team team(execution);
  const Query query(points, centers, team);
  std::vector<std::int32_t> labels = result_vector<std::int32_t>(points.rows());
  with_value_type(points, [&](auto zero) {
    label_batches<decltype(zero)>(
        points, query.centers(), team, [](std::size_t) {},
        [&](const auto& rows, std::size_t first, const std::int32_t* found, std::size_t) {
          std::copy_n(found, rows.rows, labels.data() + first);
        });
  });
  return labels;
}

double inertia(const DataView& points, const DataView& centers, Span<double> sample_weight,
               const Execution& execution) {
  Team team(execution);
  const Query query(points, centers, team);
  const Weights weights(sample_weight, points.rows());
  const Matrix<double> wide = checked_copy(centers, "cluster_centers_");
  std::vector<double> parts;
  with_value_type(points, [&](auto zero) {
    label_batches<decltype(zero)>(
        points, query.centers(), team, [&](std::size_t blocks) { parts.resize(blocks); },
        [&](const auto& rows, std::size_t first, const std::int32_t* found, std::size_t block) {
          parts[block] += weighted_squares(rows, wide, found, weights.from(first));
        });
  });
  return std::accumulate(parts.begin(), parts.end(), 0.0);
}

void center_distances(const DataView& points, const DataView& centers, double* out,
                      const Execution& execution) {
  distances_as(points, centers, out, execution);
}

void center_distances(const DataView& points, const DataView& centers, float* out,
                      const Execution& execution) {
  distances_as(points, centers, out, execution);
}

}  // namespace covey
