#include "kmeans/seeding.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <utility>

#include "core/buffer.hpp"
#include "core/rows.hpp"
#include "search/frame.hpp"
#include "simd/center_kernels.hpp"
#include "simd/kmeans_kernels.hpp"

namespace covey {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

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

template <class T>
class Seeder {
 public:
  Seeder(const MatrixView<T>& points, const Weights& weights, std::size_t trials, Team& team)
      : points_(points),
        weights_(weights),
        team_(team),
        frame_(points, std::is_same_v<T, float>),
        blocks_{points.rows, std::clamp<std::size_t>(round_up(65536 / points.cols, 64), 64, 4096)},
        padded_rows_(round_up(points.rows, lanes_)),
        tiles_(padded_rows_ * points.cols),
        norms_(padded_rows_),
        thresholds_(padded_rows_, -kInfinity),
        float_weights_(weights.are_given() ? padded_rows_ : 0, 0.0F),
        closest_(points.rows),
        potentials_(blocks_.number()),
        hits_(trials * padded_rows_ / lanes_),
        block_gains_(trials * blocks_.number()),
        leader_(blocks_.number()),
        rival_(blocks_.number()),
        scratches_(team.size()) {}

  void start(std::size_t seed) {
    const Matrix<double> center = take_rows(points_, {seed});
    std::atomic<bool> in_range{frame_.is_usable()};
    team_.for_each(blocks_.number(), [&](std::size_t block, std::size_t worker) {
      Scratch& scratch = scratches_[worker];
      const std::size_t begin = blocks_.begin(block);
      const MatrixView<T> rows = contiguous_rows<T>(points_, begin, blocks_.end(block), scratch.copied);
      center_kernels_.squared_to_own(simd::pick_all(rows), center.values.data(), nullptr,
                                     closest_.data() + begin);
      for (std::size_t first = 0; first < rows.rows; first += lanes_) {
        lay_out_tile(rows.slice(first, std::min(rows.rows, first + lanes_)), begin + first, scratch);
      }
      for (std::size_t row = begin; row < blocks_.end(block); ++row) {
        if (!(norms_[row] < simd::kLargestScreenNorm)) in_range = false;
        set_threshold(row);
        // Rounded up, never to zero.
        if (weights_.are_given() && weights_[row] > 0) {
          float_weights_[row] = static_cast<float>(weights_[row] / weights_.largest() + 1e-30);
        }
      }
      sum_potential(block);
    });
    can_screen_ = in_range;
  }

  // Adds the best of the rows that `draws` pick, and returns it.
  std::size_t add_seed(const double* draws, std::size_t trials) {
    const std::vector<std::size_t> candidates = sample(draws, trials);
    const std::vector<double> bounds = bound_gains(candidates);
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
    team_.for_blocks(bookkeeping(), [&](std::size_t begin, std::size_t end, std::size_t) {
      for (std::size_t block = begin; block < end; ++block) commit(block);
    });
    return candidates[best];
  }

 private:
  struct Scratch {
    FramedBuffer framed;
    Buffer<T> copied;
    Buffer<std::uint32_t> hit_rows;
    Buffer<double> squares;
  };
  struct Potential {
    double value;
    double when_summed;
  };

  // Runs of blocks, for the passes that touch few of their rows.
  Blocks bookkeeping() const { return {blocks_.number(), 4}; }

  void lay_out_tile(const MatrixView<T>& rows, std::size_t first, Scratch& scratch) {
    const simd::FramedRows framed = frame_.move_in(simd::pick_all(rows), scratch.framed);
    float* tile = tiles_.data() + first * rows.cols;
    if (rows.rows < lanes_) std::fill_n(tile, lanes_ * rows.cols, 0.0F);
    const MatrixView<float> values{framed.values, rows.rows, rows.cols,
                                   static_cast<std::ptrdiff_t>(framed.stride)};
    simd::kernels<simd::CenterKernels<float>>().transpose(simd::pick_all(values), tile, lanes_);
    std::copy_n(framed.norms, rows.rows, norms_.data() + first);
  }

  // Widened by the screen's error, so that a gain in float32 is at least the true one.
  void set_threshold(std::size_t row) {
    const double error = frame_.error();
    const double closest = closest_[row] * frame_.scale() * frame_.scale();
    thresholds_[row] = static_cast<float>(std::min(closest, 1e32) * (1 + error) - norms_[row] * (1 - error) +
                                          simd::kScreenUnderflow);
  }

  void sum_potential(std::size_t block) {
    double sum = 0;
    for (std::size_t row = blocks_.begin(block); row < blocks_.end(block); ++row)
      sum += weights_[row] * closest_[row];
    potentials_[block] = {sum, sum};
  }

  // For each draw, the row at which the running sum of weighted squared distances reaches that share.
  std::vector<std::size_t> sample(const double* draws, std::size_t trials) {
    std::vector<double> sums(blocks_.number() + 1);
    for (std::size_t block = 0; block < blocks_.number(); ++block)
      sums[block + 1] = sums[block] + potentials_[block].value;
    std::vector<std::size_t> rows(trials);
    for (std::size_t trial = 0; trial < trials; ++trial) {
      std::size_t& chosen = rows[trial];
      while (weights_[chosen] == 0) ++chosen;  // It stands if every row already lies on a seed.
      const double target = draws[trial] * sums.back();
      const auto block =
          static_cast<std::size_t>(std::lower_bound(sums.begin() + 1, sums.end(), target) - sums.begin()) - 1;
      double sum = sums[block];
      for (std::size_t row = blocks_.begin(block); row < blocks_.end(block) && sum < target; ++row) {
        const double share = weights_[row] * closest_[row];
        sum += share;
        chosen = share > 0 ? row : chosen;
      }
    }
    return rows;
  }

  // Marks the rows that each candidate may bring nearer, and returns the most that each can gain.
  std::vector<double> bound_gains(const std::vector<std::size_t>& candidates) {
    const std::size_t trials = candidates.size();
    const std::size_t cols = points_.cols;
    std::vector<double> bounds(trials, can_screen_ ? 0 : kInfinity);
    if (!can_screen_) return bounds;
    std::vector<float> packed(trials * (cols + 1));
    for (std::size_t trial = 0; trial < trials; ++trial) {
      const std::size_t row = candidates[trial];
      const float* lane = tiles_.data() + row / lanes_ * lanes_ * cols + row % lanes_;
      packed[trial * (cols + 1)] = norms_[row] * (1 - frame_.error());
      for (std::size_t j = 0; j < cols; ++j) packed[trial * (cols + 1) + 1 + j] = 2 * lane[j * lanes_];
    }
    // Alternate directions start each pass on the blocks that the last one left in the cache.
    backwards_ = !backwards_;
    team_.for_each(blocks_.number(), [&](std::size_t task, std::size_t) {
      const std::size_t block = backwards_ ? blocks_.number() - 1 - task : task;
      const std::size_t begin = blocks_.begin(block);
      const simd::SeedingTiles tiles{tiles_.data() + begin * cols, thresholds_.data() + begin,
                                     weights_.are_given() ? float_weights_.data() + begin : nullptr,
                                     tiles_in(block), cols};
      kernels_.try_candidates(tiles, packed.data(), trials, hits_.data() + begin / lanes_,
                              padded_rows_ / lanes_, block_gains_.data() + block * trials);
    });
    for (std::size_t block = 0; block < blocks_.number(); ++block) {
      for (std::size_t trial = 0; trial < trials; ++trial)
        bounds[trial] += block_gains_[block * trials + trial];
    }
    // The margins cover the rounding and the underflow of the float32 sums.
    const double underflow = 1e-37 * static_cast<double>(points_.rows);
    for (double& bound : bounds)
      bound = (bound * (1 + 1e-4) + underflow) / frame_.scale() / frame_.scale() * weights_.largest();
    return bounds;
  }

  std::size_t tiles_in(std::size_t block) const {
    return ceil_div(blocks_.end(block) - blocks_.begin(block), lanes_);
  }

  // A candidate's gain in float64. What it would change is left in `rival_`.
  double measure(std::size_t trial, std::size_t candidate) {
    const Matrix<double> center = take_rows(points_, {candidate});
    return team_.sum(bookkeeping(), [&](std::size_t begin, std::size_t end, std::size_t worker) {
      double gain = 0;
      for (std::size_t block = begin; block < end; ++block) {
        gain += measure_block(block, trial, center.values.data(), scratches_[worker]);
      }
      return gain;
    });
  }

  double measure_block(std::size_t block, std::size_t trial, const double* center, Scratch& scratch) {
    const std::size_t begin = blocks_.begin(block);
    const MatrixView<T> rows = points_.slice(begin, blocks_.end(block));
    scratch.hit_rows.resize(round_up(rows.rows, lanes_) + 8);
    std::uint32_t* hit = scratch.hit_rows.data();
    std::size_t count = rows.rows;
    if (can_screen_) {
      count =
          kernels_.list_hits(hits_.data() + (trial * padded_rows_ + begin) / lanes_, tiles_in(block), hit);
    } else {
      std::iota(hit, hit + count, 0);
    }
    Improvement& found = rival_[block];
    found.rows.assign(hit, hit + count);
    found.squares.resize(count);
    if (count > 0)
      center_kernels_.squared_to_own(gather(rows, hit, count, scratch), center, nullptr,
                                     found.squares.data());
    double gain = 0;
    for (std::size_t i = 0; i < count; ++i) {
      gain += weights_[begin + hit[i]] * std::max(0.0, closest_[begin + hit[i]] - found.squares[i]);
    }
    return found.gain = gain;
  }

  static simd::PickedRows<T> gather(const MatrixView<T>& rows, const std::uint32_t* picks, std::size_t count,
                                    Scratch& scratch) {
    if (rows.has_contiguous_rows()) return simd::pick(rows, picks, count);
    scratch.copied.resize(count * rows.cols);
    for (std::size_t j = 0; j < rows.cols; ++j) {
      for (std::size_t i = 0; i < count; ++i) scratch.copied[i * rows.cols + j] = rows(picks[i], j);
    }
    return simd::pick_all(MatrixView<T>{scratch.copied.data(), count, rows.cols});
  }

  void commit(std::size_t block) {
    const Improvement& found = leader_[block];
    for (std::size_t i = 0; i < found.rows.size(); ++i) {
      const std::size_t row = blocks_.begin(block) + found.rows[i];
      closest_[row] = std::min(closest_[row], found.squares[i]);
      set_threshold(row);
    }
    // Subtraction saves a pass over the block, until it has cancelled enough to matter.
    Potential& potential = potentials_[block];
    potential.value -= found.gain;
    if (potential.value < potential.when_summed / 4) sum_potential(block);
  }

  const simd::KMeansKernels& kernels_ = simd::kernels<simd::KMeansKernels>();
  const simd::CenterKernels<T>& center_kernels_ = simd::kernels<simd::CenterKernels<T>>();
  std::size_t lanes_ = kernels_.lanes;
  MatrixView<T> points_;
  const Weights& weights_;
  Team& team_;
  Frame frame_;
  Blocks blocks_;
  std::size_t padded_rows_;
  Buffer<float> tiles_, norms_, thresholds_, float_weights_;
  Buffer<double> closest_;  // each row's squared distance to its nearest seed
  std::vector<Potential> potentials_;
  Buffer<std::uint16_t> hits_;
  Buffer<float> block_gains_;
  std::vector<Improvement> leader_, rival_;
  PerWorker<Scratch> scratches_;
  bool can_screen_ = false;
  bool backwards_ = false;
};

}  // namespace

std::vector<std::size_t> plus_plus_seeds(const DataView& points, const Weights& weights, std::size_t count,
                                         std::size_t trials, Random& random, Team& team) {
  if (trials == 0) trials = 2 + static_cast<std::size_t>(std::log(static_cast<double>(count)));
  const std::vector<double> draws = random.uniform(1 + (count - 1) * trials);
  std::vector<std::size_t> seeds{first_seed(weights, points.rows(), draws[0])};
  if (count == 1) return seeds;
  team.begin_stage("k-means++", count);
  points.visit([&](const auto& view) {
    Seeder seeder(view, weights, trials, team);
    seeder.start(seeds[0]);
    for (const double* next = draws.data() + 1; seeds.size() < count; next += trials) {
      seeds.push_back(seeder.add_seed(next, trials));
      team.advance();
    }
  });
  return seeds;
}

}  // namespace covey
