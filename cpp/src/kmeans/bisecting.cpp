#include <algorithm>
#include <optional>
#include <queue>
#include <utility>

#include "core/checks.hpp"
#include "core/lifted_weights.hpp"
#include "core/polling.hpp"
#include "core/rows.hpp"
#include "covey/bisecting_kmeans.hpp"
#include "kmeans/input.hpp"
#include "kmeans/lloyd.hpp"
#include "kmeans/starts.hpp"
#include "search/center_distances.hpp"
#include "search/row_copy.hpp"

namespace covey {
namespace {

constexpr std::size_t kRoot = static_cast<std::size_t>(-1);

// A cluster: a run of the row order, which keeps the leaves from left to right.
struct Leaf {
  std::size_t begin;
  std::size_t end;
  std::size_t side;  // of the split that made it, or kRoot
  double score;

  // The highest score goes first, and the leftmost among equals.
  bool operator<(const Leaf& other) const {
    return std::pair(score, other.begin) < std::pair(other.score, begin);
  }
};

struct Split {
  KMeansResult fit;
  double inertia[2] = {0, 0};
  double weight[2] = {0, 0};

  bool has_two_sides() const { return weight[0] > 0 && weight[1] > 0; }
};

class Bisector {
 public:
  Bisector(const FitInput& input, const BisectingKMeansOptions& options, Team& team)
      : input_(input),
        options_(options),
        team_(team),
        random_(options.random_state),
        order_(input.points.rows()) {
    for_each_polling(order_.size(), team, [&](std::size_t row) { order_[row] = row; });
    result_.split_centers = room_for_centers(2 * (options.n_clusters - 1), input.points.cols());
  }

  BisectingKMeansResult run() {
    team_.begin_stage("Bisecting", options_.n_clusters - 1);
    std::priority_queue<Leaf> open;
    std::vector<Leaf> leaves;
    open.push({0, order_.size(), kRoot, 0});
    while (!open.empty()) {
      const Leaf leaf = open.top();
      open.pop();
      const std::optional<Split> split = splits() + 1 < options_.n_clusters ? try_split(leaf) : std::nullopt;
      if (!split) {
        leaves.push_back(leaf);
        continue;
      }
      const std::size_t middle = partition(leaf, split->fit.labels);
      const std::size_t side = record(leaf, split->fit.centers);
      const double* scores =
          options_.bisecting_strategy == BisectingStrategy::biggest_inertia ? split->inertia : split->weight;
      open.push({leaf.begin, middle, side, scores[0]});
      open.push({middle, leaf.end, side + 1, scores[1]});
      team_.advance();
    }
    std::sort(leaves.begin(), leaves.end(), [](const Leaf& a, const Leaf& b) { return a.begin < b.begin; });
    result_.n_occupied = leaves.size();
    pad_with_empty_clusters(leaves);
    finish(leaves);
    return std::move(result_);
  }

 private:
  std::size_t splits() const { return result_.split_children.size() / 2; }

  LloydJob job_for(const Points& points, const Weights& weights) const {
    return {points, weights, input_.columns.origin, options_.max_iter, options_.tol, false, false};
  }

  std::optional<Split> try_split(const Leaf& leaf) {
    const Span<std::size_t> rows(order_.data() + leaf.begin, leaf.end - leaf.begin);
    const Points points = leaf.side == kRoot ? Points(input_.points) : select(rows);
    const Weights weights(gather(input_.weights.from(0), rows, weights_), rows.size());
    if (weights.positive_rows() < 2) return std::nullopt;
    Lloyd lloyd(job_for(points, weights), team_);
    Split best;
    for (std::size_t run = 0; run < options_.n_init; ++run) {
      Matrix<double> start = options_.make_initial_centers
                                 ? given_start(options_.make_initial_centers(rows), points, 2)
                                 : drawn_start(options_.init, points, weights, 2, false, random_, team_);
      Split split = measure(lloyd.converge(std::move(start)), points, weights);
      // scikit-learn's margin: a rerun that finds the same split must not win by rounding.
      if (run == 0 || split.fit.inertia < best.fit.inertia * (1 - 1e-6)) best = std::move(split);
    }
    if (!best.has_two_sides()) best = split_by_two_rows(points, weights);
    return best.has_two_sides() ? std::optional(std::move(best)) : std::nullopt;
  }

  Split measure(KMeansResult fit, const Points& points, const Weights& weights) {
    Split split{std::move(fit)};
    const Buffer<double> squares =
        CenterDistances(points, split.fit.centers, team_).to_own(split.fit.labels.data(), team_);
    for (std::size_t row = 0; row < squares.size(); ++row) {
      // Multiplying by the side keeps the sums in registers, and the loop free of branches.
      const double right = weights[row] * split.fit.labels[row];
      const double left = weights[row] - right;
      split.inertia[0] += left * squares[row];
      split.inertia[1] += right * squares[row];
      split.weight[0] += left;
      split.weight[1] += right;
    }
    split.fit.inertia = split.inertia[0] + split.inertia[1];
    return split;
  }

  // For when Lloyd's algorithm leaves a side empty: any two rows that differ split a cluster.
  Split split_by_two_rows(const Points& points, const Weights& weights) {
    std::size_t first = 0;
    while (weights[first] == 0) ++first;
    const Buffer<double> squares =
        CenterDistances(points, points.take({first}), team_).to_own(nullptr, team_);
    std::size_t farthest = first;
    for (std::size_t row = 0; row < squares.size(); ++row) {
      if (weights[row] > 0 && squares[row] > squares[farthest]) farthest = row;
    }
    // Under cosine, rounding alone can set two multiples of one vector apart.
    if (squares[farthest] <= (points.scales != nullptr ? 1e-28 : 0)) return {};
    KMeansResult fit;
    fit.centers = points.take({first, farthest});
    const std::unique_ptr<Assigner> assigner =
        Lloyd(job_for(points, weights), team_).assigner_for(fit.centers);
    assigner->assign(nullptr);
    fit.labels = assigner->labels();
    fit.labels.resize(points.rows());
    return measure(std::move(fit), points, weights);
  }

  // A cluster's rows: a packed copy if they are dense, and in place if they are sparse.
  Points select(Span<std::size_t> rows) {
    const double* scales = gather(input_.points.scales, rows, scales_).data();
    if (input_.points.data.is_sparse()) return {input_.points.data, scales, rows};
    return input_.points.data.visit([&](const auto& view) -> Points {
      using T = typename std::decay_t<decltype(view)>::Value;
      Buffer<T>& packed = std::get<Buffer<T>>(packed_);
      if (packed.size() < rows.size() * view.cols) {
        packed = Buffer<T>();
        packed.resize(rows.size() * view.cols);
      }
      // In Fortran order, the rows of a block must be enough to share cache lines.
      const Blocks blocks{rows.size(), std::max<std::size_t>(128, rows_per_task(8 * view.cols))};
      team_.for_blocks(blocks, [&](std::size_t begin, std::size_t end, std::size_t) {
        gather_rows(view, rows.data() + begin, end - begin, packed.data() + begin * view.cols);
      });
      return {MatrixView<T>{packed.data(), rows.size(), view.cols}, scales};
    });
  }

  Span<double> gather(const double* values, Span<std::size_t> rows, Buffer<double>& out) {
    if (values == nullptr) return {};
    out.resize(rows.size());
    for_each_polling(rows.size(), team_, [&](std::size_t i) { out[i] = values[rows[i]]; });
    return out;
  }

  // Stable, because later draws pick rows by their position. Returns where the right side starts.
  std::size_t partition(const Leaf& leaf, const std::vector<std::int32_t>& sides) {
    right_.resize(sides.size());
    std::size_t left_end = leaf.begin;
    std::size_t rights = 0;
    const Blocks steps{sides.size(), rows_per_task(1)};
    for (std::size_t step = 0; step < steps.number(); ++step, team_.poll()) {
      for (std::size_t i = steps.begin(step), end = steps.end(step); i < end; ++i) {
        order_[left_end] = right_[rights] = order_[leaf.begin + i];
        left_end += 1 - sides[i];
        rights += sides[i];
      }
    }
    std::copy_n(right_.data(), rights, order_.data() + left_end);
    return left_end;
  }

  // Adds a split of `leaf` to the hierarchy, and returns its first side.
  std::size_t record(const Leaf& leaf, const Matrix<double>& centers) {
    const std::size_t side = 2 * splits();
    if (leaf.side != kRoot) result_.split_children[leaf.side] = static_cast<std::int32_t>(splits());
    result_.split_children.resize(side + 2);
    append_centers(centers, result_.split_centers, team_);
    return side;
  }

  Matrix<double> center_of(const Leaf& leaf) {
    if (leaf.side != kRoot) return take_rows(result_.split_centers, {leaf.side});
    return Lloyd(job_for(input_.points, input_.weights), team_).converge(input_.points.take({0})).centers;
  }

  // With too few distinct rows, the last cluster is split between equal centres. A tie goes left, so the
  // right sides stay empty.
  void pad_with_empty_clusters(std::vector<Leaf>& leaves) {
    if (leaves.size() == options_.n_clusters) return;
    const Matrix<double> twins = take_rows(center_of(leaves.back()), {0, 0});
    while (leaves.size() < options_.n_clusters) {
      const std::size_t side = leaves.back().side = record(leaves.back(), twins);
      leaves.push_back({order_.size(), order_.size(), side + 1, 0});
    }
  }

  void finish(const std::vector<Leaf>& leaves) {
    result_.centers = room_for_centers(leaves.size(), input_.points.cols());
    result_.labels = result_vector<std::int32_t>(order_.size(), team_);
    for (std::size_t label = 0; label < leaves.size(); ++label) {
      const Leaf& leaf = leaves[label];
      if (leaf.side != kRoot) result_.split_children[leaf.side] = -1 - static_cast<std::int32_t>(label);
      Matrix<double> center = center_of(leaf);
      if (input_.points.data.is_float32()) {
        for (double& value : center.values) value = static_cast<float>(value);
      }
      append_centers(center, result_.centers, team_);
      for_each_polling(leaf.end - leaf.begin, team_, [&](std::size_t i) {
        result_.labels[order_[leaf.begin + i]] = static_cast<std::int32_t>(label);
      });
    }
    result_.inertia = input_.inertia_from(CenterDistances(input_.points, result_.centers, team_)
                                              .inertia(result_.labels.data(), input_.weights, team_));
  }

  const FitInput& input_;
  const BisectingKMeansOptions& options_;
  Team& team_;
  Random random_;
  Buffer<std::size_t> order_, right_;
  std::pair<Buffer<float>, Buffer<double>> packed_;
  Buffer<double> weights_, scales_;
  BisectingKMeansResult result_;
};

}  // namespace

BisectingKMeansResult bisecting_kmeans(const DataView& points, const BisectingKMeansOptions& options,
                                       const Execution& execution) {
  const double value_bytes = points.is_sparse() ? 0 : points.is_float32() ? 4 : 8;
  check_job(points, options.n_clusters, 56 + value_bytes * static_cast<double>(points.cols()));
  check_stopping_rule(options.max_iter, options.tol);
  require(options.n_init >= 1, "The 'n_init' parameter must be at least 1.");
  Team team(execution);
  const LiftedWeights lifted(options.sample_weight, team);
  // Each split gathers its rows, and a scattered value costs a whole cache line. k-means++ needs the room
  // itself.
  RowCopy copy;
  const bool copies = options.init != KMeansInit::plus_plus && points.cols() >= 8;
  const DataView rows = copies ? copy.if_room(points, team) : points;
  const FitInput input(rows, checked_weights(lifted.values(), points.rows(), options.n_clusters),
                       options.metric, false, team);
  BisectingKMeansResult result = Bisector(input, options, team).run();
  result.inertia = lifted.lowered(result.inertia);
  return result;
}

}  // namespace covey
