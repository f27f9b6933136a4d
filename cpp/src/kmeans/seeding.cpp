#include "kmeans/seeding.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <utility>

#include "core/buffer.hpp"
#include "core/rows.hpp"
#include "kmeans/trial_screen.hpp"
#include "search/center_distances.hpp"
#include "search/row_copy.hpp"

namespace covey {
namespace {

std::size_t first_seed(const Weights& weights, std::size_t rows, double draw) {
  if (!weights.are_given())
    return std::min(rows - 1, static_cast<std::size_t>(draw * static_cast<double>(rows)));
  std::size_t row = 0;
  double sum = weights[0];
  while (sum / weights.total() <= draw) sum += weights[++row];  // The last sum is the total, and draw < 1.
  return row;
}

// What a candidate would change in one block.
struct Improvement {
  Buffer<std::uint32_t> rows;
  Buffer<double> squares;
  double gain = 0;
};

class Seeder {
 public:
  Seeder(const Points& points, const Weights& weights, std::size_t first, std::size_t trials, Team& team)
      : points_(points),
        weights_(weights),
        team_(team),
        blocks_{points.rows(),
                std::clamp<std::size_t>(round_up(65536 / points.values_per_row(), 64), 64, 4096)},
        closest_(CenterDistances(points, points.take({first}), team).to_own(nullptr, team)),
        screen_(make_trial_screen(points, weights, closest_.data(), blocks_, trials, team)),
        potentials_(blocks_.number()),
        leader_(blocks_.number()),
        rival_(blocks_.number()),
        scratches_(team.size()) {
    while (weights[first_weighted_] == 0) ++first_weighted_;
    for_each_block([&](std::size_t block, std::size_t) { sum_potential(block); });
  }

  // Adds the best of the rows that `draws` pick, and returns it. Candidates are measured in float64 from the
  // most promising down, until none that is left can win.
  std::size_t add_seed(const double* draws, std::size_t trials) {
    const std::vector<std::size_t> candidates = sample(draws, trials);
    const std::vector<double> bounds = screen_->try_candidates(candidates);
    std::vector<std::size_t> by_promise(trials);
    std::iota(by_promise.begin(), by_promise.end(), 0);
    std::sort(by_promise.begin(), by_promise.end(), [&](std::size_t a, std::size_t b) {
      return std::pair(-bounds[a], a) < std::pair(-bounds[b], b);
    });
    std::size_t best = 0;
    double best_gain = -1;
    for (const std::size_t trial : by_promise) {
      if (bounds[trial] < best_gain) break;
      const double gain = measure(trial, candidates[trial]);
      if (gain < best_gain || (gain == best_gain && trial > best)) continue;
      best = trial;
      best_gain = gain;
      leader_.swap(rival_);
    }
    for_each_block([&](std::size_t block, std::size_t) { commit(block); });
    return candidates[best];
  }

 private:
  struct Scratch {
    CenterDistances::Scratch distances;
    Buffer<std::uint32_t> hits;
  };
  struct Potential {
    double value;
    double when_summed;
  };

  // Several blocks a task, because these passes touch few of their rows.
  template <class Body>
  void for_each_block(const Body& body) {
    team_.for_blocks({blocks_.number(), 4}, [&](std::size_t begin, std::size_t end, std::size_t worker) {
      for (std::size_t block = begin; block < end; ++block) body(block, worker);
    });
  }

  void sum_potential(std::size_t block) {
    const double sum = weights_.weighted_sum(closest_.data() + blocks_.begin(block), blocks_.begin(block),
                                             blocks_.end(block));
    potentials_[block] = {sum, sum};
  }

  // For each draw, the row at which the running sum of weighted squared distances reaches that share.
  std::vector<std::size_t> sample(const double* draws, std::size_t trials) {
    std::vector<double> sums(blocks_.number() + 1);
    for (std::size_t block = 0; block < blocks_.number(); ++block)
      sums[block + 1] = sums[block] + potentials_[block].value;
    std::vector<std::size_t> rows(trials);
    for (std::size_t trial = 0; trial < trials; ++trial) {
      std::size_t chosen = first_weighted_;  // It stands if every row already lies on a seed.
      const double target = draws[trial] * sums.back();
      const auto block =
          static_cast<std::size_t>(std::lower_bound(sums.begin() + 1, sums.end(), target) - sums.begin()) - 1;
      double sum = sums[block];
      for (std::size_t row = blocks_.begin(block); row < blocks_.end(block) && sum < target; ++row) {
        const double share = weights_[row] * closest_[row];
        sum += share;
        chosen = share > 0 ? row : chosen;
      }
      rows[trial] = chosen;
    }
    return rows;
  }

  // A candidate's gain. What it would change is left in `rival_`.
  double measure(std::size_t trial, std::size_t candidate) {
    const Matrix<double> center = points_.take({candidate});
    const CenterDistances distances(points_, center, team_);
    for_each_block([&](std::size_t block, std::size_t worker) {
      Scratch& scratch = scratches_[worker];
      scratch.hits.resize(blocks_.size + 8);
      const std::uint32_t* hits = scratch.hits.data();
      const std::size_t count = screen_->list_hits(trial, block, scratch.hits.data());
      const std::size_t begin = blocks_.begin(block);
      Improvement& found = rival_[block];
      found.rows.resize(count);
      std::copy_n(hits, count, found.rows.data());
      found.squares.resize(count);
      distances.to_own(begin, hits, count, nullptr, found.squares.data(), scratch.distances);
      double gain = 0;
      for (std::size_t i = 0; i < count; ++i) {
        gain += weights_[begin + hits[i]] * std::max(0.0, closest_[begin + hits[i]] - found.squares[i]);
      }
      found.gain = gain;
    });
    double gain = 0;
    const std::size_t before = rows_measured_;
    for (const Improvement& found : rival_) {
      gain += found.gain;
      rows_measured_ += found.rows.size();
    }
    // Picking long rows from a frame's columns has by now cost more than a copy does.
    const std::size_t enough = 4 * points_.rows();
    if (before < enough && rows_measured_ >= enough && points_.cols() >= 32)
      points_.data = copy_.if_room(points_.data, team_);
    return gain;
  }

  void commit(std::size_t block) {
    const Improvement& found = leader_[block];
    double* closest = closest_.data() + blocks_.begin(block);
    for (std::size_t i = 0; i < found.rows.size(); ++i)
      closest[found.rows[i]] = std::min(closest[found.rows[i]], found.squares[i]);
    screen_->closest_changed(block, found.rows.data(), found.rows.size());
    // Subtraction saves a pass over the block, until it has cancelled enough to matter.
    Potential& potential = potentials_[block];
    potential.value -= found.gain;
    if (potential.value < potential.when_summed / 4) sum_potential(block);
  }

  Points points_;
  const Weights& weights_;
  Team& team_;
  Blocks blocks_;
  Buffer<double> closest_;  // each row's squared distance to its nearest seed
  std::unique_ptr<TrialScreen> screen_;
  std::vector<Potential> potentials_;
  std::vector<Improvement> leader_, rival_;
  PerWorker<Scratch> scratches_;
  std::size_t first_weighted_ = 0;
  std::size_t rows_measured_ = 0;
  RowCopy copy_;
};

}  // namespace

std::vector<std::size_t> plus_plus_seeds(const Points& points, const Weights& weights, std::size_t count,
                                         std::size_t trials, bool reports_seeds, Random& random, Team& team) {
  if (trials == 0) trials = 2 + static_cast<std::size_t>(std::log(static_cast<double>(count)));
  const std::vector<double> draws = random.uniform(1 + (count - 1) * trials);
  std::vector<std::size_t> seeds{first_seed(weights, points.rows(), draws[0])};
  if (count == 1) return seeds;
  if (reports_seeds) team.begin_stage("k-means++", count);
  Seeder seeder(points, weights, seeds[0], trials, team);
  for (const double* next = draws.data() + 1; seeds.size() < count; next += trials) {
    seeds.push_back(seeder.add_seed(next, trials));
    if (reports_seeds) team.advance();
  }
  return seeds;
}

}  // namespace covey
