#include "kmeans/lloyd.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <queue>
#include <utility>

#include "core/rows.hpp"
#include "kmeans/assignment.hpp"
#include "kmeans/totals.hpp"

namespace covey {
namespace {

template <class T>
class Lloyd {
 public:
  Lloyd(const LloydJob& job, Matrix<double> centers, Team& team)
      : job_(job),
        team_(team),
        points_(contiguous_rows(job.points, copied_, team)),
        centers_(std::move(centers)),
        // Bounds may take 80 bytes a row, and the input's size too unless a copy of the input has taken that.
        assignment_(points_, job.weights, centers_, 20 + (copied_.empty() ? points_.cols * sizeof(T) / 4 : 0),
                    team),
        totals_(centers_.rows, job.columns.origin),
        changes_(team.slots(), totals_),
        squared_moves_(centers_.rows),
        is_changed_(centers_.rows) {}

  KMeansResult run() {
    KMeansResult result;
    team_.begin_stage("k-means", job_.max_iter);
    while (true) {
      const bool rows_moved = assign();
      const double shift = update_centers();
      ++result.n_iter;
      team_.advance();
      if (!rows_moved || shift <= job_.tol * job_.columns.mean_variance || result.n_iter == job_.max_iter)
        break;
      assignment_.centers_moved(squared_moves_);
    }
    label_by_returned_centers();
    const Blocks& blocks = assignment_.blocks();
    result.inertia = team_.sum(blocks, [&](std::size_t begin, std::size_t end, std::size_t) {
      return weighted_squares(points_.slice(begin, end), centers_, assignment_.labels() + begin,
                              job_.weights.from(begin));
    });
    result.labels = assignment_.take_labels();
    result.centers = std::move(centers_);
    return result;
  }

 private:
  // Returns whether a row of positive weight changed cluster.
  bool assign() {
    std::fill(is_changed_.begin(), is_changed_.end(), 0);
    const auto merge = [&](std::size_t slot) {
      for (const std::uint32_t cluster : changes_[slot].touched()) is_changed_[cluster] = 1;
      totals_.absorb(changes_[slot]);
    };
    const std::size_t blocks = assignment_.blocks().number();
    team_.reduce(
        blocks,
        [&](std::size_t block, std::size_t slot, std::size_t worker) {
          assignment_.summarise(block, &changes_[slot], worker);
        },
        merge);
    const bool rows_moved = std::find(is_changed_.begin(), is_changed_.end(), 1) != is_changed_.end();
    if (totals_.has_cancelled()) {
      totals_.clear();
      team_.reduce(
          blocks,
          [&](std::size_t block, std::size_t slot, std::size_t worker) {
            assignment_.recount(block, changes_[slot], worker);
          },
          merge);
    }
    return rows_moved;
  }

  // Returns the sum of the centres' squared moves.
  double update_centers() {
    std::vector<std::int32_t> empty;
    for (std::size_t cluster = 0; cluster < centers_.rows; ++cluster) {
      if (totals_.rows(cluster) == 0) empty.push_back(static_cast<std::int32_t>(cluster));
    }
    // A relocation moves centres away from their totals' means, so the round after one recomputes them all.
    const bool all = std::exchange(relocated_, !empty.empty()) || relocated_;
    if (all) std::fill(is_changed_.begin(), is_changed_.end(), 1);
    return empty.empty() ? move_to_means(totals_) : move_to_means(with_relocations(empty));
  }

  double move_to_means(const ClusterTotals& totals) {
    std::size_t heaviest = 0;
    for (std::size_t cluster = 1; relocated_ && cluster < centers_.rows; ++cluster) {
      if (totals.rows(cluster) > 0 &&
          (totals.rows(heaviest) == 0 || totals.weight(cluster) > totals.weight(heaviest))) {
        heaviest = cluster;
      }
    }
    team_.for_blocks({centers_.rows, rows_per_task(8 * centers_.cols)}, [&](std::size_t begin,
                                                                            std::size_t end, std::size_t) {
      std::vector<double> mean(centers_.cols);
      for (std::size_t cluster = begin; cluster < end; ++cluster) {
        squared_moves_[cluster] = 0;
        if (is_changed_[cluster] == 0) continue;
        // As in scikit-learn, a cluster that stays empty waits on the heaviest one.
        totals.write_mean(totals.rows(cluster) > 0 ? cluster : heaviest, mean.data());
        squared_moves_[cluster] = squared_distance(mean.data(), centers_.row(cluster), centers_.cols);
        std::copy(mean.begin(), mean.end(), centers_.row(cluster));
      }
    });
    return std::accumulate(squared_moves_.begin(), squared_moves_.end(), 0.0);
  }

  // The totals if each empty cluster took one of the rows that lie farthest from their centres. The labels
  // stay as they are, and so do the running totals that go with them.
  ClusterTotals with_relocations(const std::vector<std::int32_t>& empty) {
    ClusterTotals totals = totals_;
    const std::vector<std::size_t> farthest = farthest_rows(empty.size());
    const std::uint32_t first = 0;
    for (std::size_t i = 0; i < farthest.size(); ++i) {
      const std::size_t row = farthest[i];
      totals.move_rows(simd::pick(points_.slice(row, row + 1), &first, 1), assignment_.labels() + row,
                       &empty[i], job_.weights.from(row));
    }
    return totals;
  }

  // Up to `count` rows, the farthest from its centre first. A row that only rounding separates from its
  // centre is left out: relocating duplicates would never end.
  std::vector<std::size_t> farthest_rows(std::size_t count) {
    Buffer<double> squares(points_.rows);
    team_.for_blocks(assignment_.blocks(), [&](std::size_t begin, std::size_t end, std::size_t) {
      simd::kernels<simd::CenterKernels<T>>().squared_to_own(
          simd::pick_all(points_.slice(begin, end)), centers_.values.data(), assignment_.labels() + begin,
          squares.data() + begin);
    });
    const std::vector<double> noise = squared_rounding_errors();
    using Entry = std::pair<double, std::size_t>;  // minus the square, so that the top is the nearest kept
    std::priority_queue<Entry> kept;
    for (std::size_t row = 0; row < points_.rows; ++row) {
      if (kept.size() == count && -squares[row] >= kept.top().first) continue;
      if (job_.weights[row] == 0 || squares[row] <= noise[assignment_.labels()[row]]) continue;
      if (kept.size() == count) kept.pop();
      kept.emplace(-squares[row], row);
    }
    std::vector<std::size_t> rows(kept.size());
    for (; !kept.empty(); kept.pop()) rows[kept.size() - 1] = kept.top().second;
    return rows;
  }

  // How far from a row the computed mean of its copies can be, squared, for each cluster.
  std::vector<double> squared_rounding_errors() const {
    std::vector<double> squares(centers_.rows);
    for (std::size_t cluster = 0; cluster < centers_.rows; ++cluster) {
      for (std::size_t j = 0; j < centers_.cols; ++j) {
        const double value = centers_(cluster, j);
        const double summed = std::abs(value - job_.columns.origin[j]);
        const double error = summed == 0 ? 0
                                         : std::numeric_limits<double>::epsilon() *
                                               (std::abs(value) + summed * (totals_.rows(cluster) + 4096));
        squares[cluster] += error * error;
      }
    }
    return squares;
  }

  void label_by_returned_centers() {
    if constexpr (std::is_same_v<T, float>) {
      std::vector<float> rounded(centers_.cols);
      for (std::size_t cluster = 0; cluster < centers_.rows; ++cluster) {
        copy_rows(centers_, cluster, cluster + 1, rounded.data());
        const double move = std::sqrt(squared_moves_[cluster]) +
                            std::sqrt(squared_distance(rounded.data(), centers_.row(cluster), centers_.cols));
        squared_moves_[cluster] = move * move;
        std::copy(rounded.begin(), rounded.end(), centers_.row(cluster));
      }
    }
    assignment_.centers_moved(squared_moves_);
    team_.for_each(assignment_.blocks().number(), [&](std::size_t block, std::size_t worker) {
      assignment_.summarise(block, nullptr, worker);
    });
  }

  const LloydJob& job_;
  Team& team_;
  Buffer<T> copied_;  // Rounds pick scattered rows, which is slow unless each row is contiguous.
  MatrixView<T> points_;
  Matrix<double> centers_;
  Assignment<T> assignment_;
  ClusterTotals totals_;
  PerWorker<ClusterTotals> changes_;
  std::vector<double> squared_moves_;
  std::vector<char> is_changed_;
  bool relocated_ = false;
};

}  // namespace

KMeansResult lloyd(const LloydJob& job, Matrix<double> centers, Team& team) {
  return with_value_type(
      job.points, [&](auto zero) { return Lloyd<decltype(zero)>(job, std::move(centers), team).run(); });
}

}  // namespace covey
