// Each cluster's weighted sum of rows. A round touches them only for the rows that changed cluster.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/buffer.hpp"
#include "core/team.hpp"
#include "core/weights.hpp"
#include "search/points.hpp"
#include "simd/kmeans_kernels.hpp"

namespace covey {

/// Storage for the list of a block's rows that changed cluster.
class Moves {
 public:
  struct Writer {
    std::uint32_t* rows;
    std::int32_t* from;  ///< negative for a row that had no cluster
    std::int32_t* to;
    const double* weights;  ///< the block's, or null
    std::size_t count = 0;

    /// Drops, without a branch, a row that stays or weighs nothing.
    void add(std::uint32_t row, std::int32_t left, std::int32_t joined) {
      rows[count] = row;
      from[count] = left;
      to[count] = joined;
      count += static_cast<std::size_t>(left != joined) &
               static_cast<std::size_t>(weights == nullptr || weights[row] > 0);
    }
  };

  Writer start(std::size_t most, const double* weights);

 private:
  Buffer<std::uint32_t> rows_;
  Buffer<std::int32_t> from_, to_;
};

/// Serves both as one block's summary of changes and as the running totals that summaries merge into.
class ClusterTotals {
 public:
  /// Sums are taken about `origin`, which must outlive this, and be zero for sparse rows.
  ClusterTotals(std::size_t clusters, const std::vector<double>& origin);
  ClusterTotals empty_like() const { return {state_.size(), *origin_}; }

  template <class T>
  void move_rows(const simd::PickedRows<T>& block, const Moves::Writer& moves) {
    for (std::size_t i = 0; i < moves.count && changed_ < state_.size(); ++i)
      touch(moves.from[i], moves.to[i]);
    simd::kernels<simd::SumKernels<T>>().move_rows(simd::pick_from(block, moves.rows, moves.count),
                                                   moves.from, moves.to, moves.weights, origin_->data(),
                                                   totals_.data());
  }

  /// Moves one row of positive weight.
  void move_row(const Points& points, std::size_t row, double weight, std::int32_t from, std::int32_t to);

  /// Moves every row whose two labels differ. A null `from` means that no row had a cluster.
  void move_all(const Points& points, const Weights& weights, const std::int32_t* from,
                const std::int32_t* to, Team& team);

  /// Adds `changes` to this, and empties it.
  void absorb(ClusterTotals& changes);
  void clear();

  /// The totals as a row for each cluster, to send to another process. Tables of different rows add up.
  Matrix<double> table() const;
  void absorb(const Matrix<double>& table);

  /// Whether a row has joined or left the cluster, or any cluster, since `forget_changes`.
  bool has_changed(std::size_t cluster) const { return state_[cluster] == State::changed; }
  bool has_changed() const { return changed_ > 0; }
  void forget_changes();

  /// Whether so much has been subtracted from a cluster that what is left has lost precision.
  bool has_cancelled() const;
  /// Whether that could be so in one column, where much larger ones would hide it. A sum of zeros looks the
  /// same.
  bool may_have_lost_a_column() const;

  double rows(std::size_t cluster) const { return tally(cluster, simd::kRows); }
  double weight(std::size_t cluster) const { return tally(cluster, simd::kWeight); }
  /// The cluster must have a row.
  void write_mean(std::size_t cluster, double* mean) const;

 private:
  enum class State : char { unset, set, changed };

  std::size_t cols() const { return origin_->size(); }
  std::size_t width() const { return cols() + simd::kTallies; }
  double tally(std::size_t cluster, simd::Tally which) const {
    return state_[cluster] != State::unset ? totals_[cluster * width() + cols() + which] : 0;
  }
  void touch(std::int32_t from, std::int32_t to) {
    if (from >= 0 && !has_changed(from)) mark_changed(from);
    if (!has_changed(to)) mark_changed(to);
  }
  void mark_changed(std::size_t cluster);
  void add(std::size_t cluster, const double* changes);
  void add_sparse(const SparseRow& row, double weight, std::size_t cluster);

  const std::vector<double>* origin_;
  Buffer<double> totals_;  // unset until a row comes, so that an idle cluster costs nothing
  std::vector<State> state_;
  std::vector<std::uint32_t> set_;
  std::size_t changed_ = 0;
};

/// Summarises blocks in parallel and merges them in block order, so that sums do not depend on the thread
/// count.
class BlockSummaries {
 public:
  /// Runs `summarise(block, changes, worker)` for each block. `changes` is null if `totals` is.
  template <class Summarise>
  void gather(std::size_t blocks, ClusterTotals* totals, Team& team, const Summarise& summarise) {
    if (totals == nullptr) {
      return team.for_each(blocks,
                           [&](std::size_t block, std::size_t worker) { summarise(block, nullptr, worker); });
    }
    if (changes_.size() == 0) changes_ = PerWorker<std::optional<ClusterTotals>>(team.slots());
    const auto changes_in = [&](std::size_t slot) -> ClusterTotals& {
      std::optional<ClusterTotals>& changes = changes_[slot];
      return changes ? *changes : changes.emplace(totals->empty_like());
    };
    team.reduce(
        blocks,
        [&](std::size_t block, std::size_t slot, std::size_t worker) {
          summarise(block, &changes_in(slot), worker);
        },
        [&](std::size_t slot) { totals->absorb(changes_in(slot)); });
  }

 private:
  PerWorker<std::optional<ClusterTotals>> changes_{0};
};

}  // namespace covey
