#include "kmeans/trial_screen.hpp"

#include <algorithm>
#include <atomic>
#include <limits>
#include <numeric>

#include "core/buffer.hpp"
#include "core/floats.hpp"
#include "core/polling.hpp"
#include "search/frame.hpp"
#include "search/sparse_centers.hpp"
#include "simd/center_kernels.hpp"
#include "simd/kmeans_kernels.hpp"

namespace covey {
namespace {

// Keeps a mask of hits for each candidate and each vector's worth of rows.
class MaskScreen : public TrialScreen {
 public:
  std::size_t list_hits(std::size_t trial, std::size_t block, std::uint32_t* rows) const override {
    return kernels.list_hits(hits_.data() + first_mask(trial, block), tiles_in(block), rows);
  }

 protected:
  MaskScreen(Blocks cut, std::size_t trials) : blocks(cut), hits_(trials * ceil_div(cut.count, lanes)) {}

  std::size_t first_mask(std::size_t trial, std::size_t block) const {
    return trial * tiles() + blocks.begin(block) / lanes;
  }
  std::uint16_t* masks(std::size_t trial, std::size_t block) {
    return hits_.data() + first_mask(trial, block);
  }
  std::size_t tiles() const { return ceil_div(blocks.count, lanes); }
  std::size_t tiles_in(std::size_t block) const {
    return ceil_div(blocks.end(block) - blocks.begin(block), lanes);
  }

  const simd::KMeansKernels& kernels = simd::kernels<simd::KMeansKernels>();
  std::size_t lanes = kernels.lanes;
  Blocks blocks;

 private:
  Buffer<std::uint16_t> hits_;
};

// Works on a copy with the rows across the lanes, so that a pass runs at the speed of memory. Rows that are
// long enough for that to be the limit are rounded to 16 bits.
class DenseScreen final : public MaskScreen {
 public:
  DenseScreen(const Points& points, const Weights& weights, const double* closest, Blocks cut,
              std::size_t trials, Team& team)
      : MaskScreen(cut, trials),
        weights_(weights),
        closest_(closest),
        team_(team),
        is_coarse_(simd::kCoarseIsFaster && points.cols() >= 32 && points.cols() <= simd::kMostCoarseColumns),
        words_(is_coarse_ ? ceil_div(points.cols(), 2) : points.cols()),
        frame_(points.take(Frame::sample_rows(points.rows())), points.data.is_float32()),
        error_(frame_.error() + (is_coarse_ ? frame_.coarse_error() : 0)),
        values_(tiles() * lanes * words_ + simd::kSeedingReach),
        norms_(tiles() * lanes),
        thresholds_(norms_.size()),
        block_gains_(trials * blocks.number()) {
    if (weights.are_given()) grow_polling(float_weights_, norms_.size(), 0.0F, team);
    std::fill(norms_.begin() + points.rows(), norms_.end(), 0.0F);
    std::fill(thresholds_.begin() + points.rows(), thresholds_.end(),
              -std::numeric_limits<float>::infinity());
    std::atomic<bool> in_range{frame_.is_usable()};
    team.for_blocks(blocks, [&](std::size_t begin, std::size_t end, std::size_t) {
      with_value_type(points.data, [&](auto zero) { lay_out<decltype(zero)>(points, begin, end); });
      for (std::size_t row = begin; row < end; ++row) {
        if (!(norms_[row] < simd::kLargestScreenNorm)) in_range = false;
        set_threshold(row);
        // A positive weight must not round to zero.
        if (weights.are_given() && weights[row] > 0)
          float_weights_[row] = static_cast<float>(weights[row] / weights.largest() + 1e-30);
      }
    });
    can_screen_ = in_range;
  }

  std::vector<double> try_candidates(const std::vector<std::size_t>& candidates) override {
    const std::size_t trials = candidates.size();
    std::vector<double> bounds(trials, can_screen_ ? 0 : kInfinity);
    if (!can_screen_) return bounds;
    std::vector<float> packed;
    for (const std::size_t row : candidates) {
      packed.insert(packed.end(), {norms_[row] * (1 - error_), norms_[row]});
      const float* lane = values_.data() + row / lanes * lanes * words_ + row % lanes;
      for (std::size_t j = 0; j < words_; ++j) packed.push_back(lane[j * lanes]);
    }
    // Alternate directions start each pass on the blocks that the last one left in the cache.
    backwards_ = !backwards_;
    team_.for_each(blocks.number(), [&](std::size_t task, std::size_t) {
      const std::size_t block = backwards_ ? blocks.number() - 1 - task : task;
      const std::size_t begin = blocks.begin(block);
      const simd::SeedingTiles part{values_.data() + begin * words_,
                                    norms_.data() + begin,
                                    thresholds_.data() + begin,
                                    weights_.are_given() ? float_weights_.data() + begin : nullptr,
                                    tiles_in(block),
                                    words_,
                                    is_coarse_};
      kernels.try_candidates(part, packed.data(), trials, masks(0, block), tiles(),
                             block_gains_.data() + block * trials);
    });
    for (std::size_t block = 0; block < blocks.number(); ++block) {
      for (std::size_t trial = 0; trial < trials; ++trial)
        bounds[trial] += block_gains_[block * trials + trial];
    }
    // The margins cover the rounding and the underflow of the float32 sums.
    const double underflow = 1e-37 * static_cast<double>(blocks.count);
    for (double& bound : bounds)
      bound = (bound * (1 + 1e-4) + underflow) / frame_.scale() / frame_.scale() * weights_.largest();
    return bounds;
  }

  std::size_t list_hits(std::size_t trial, std::size_t block, std::uint32_t* rows) const override {
    if (can_screen_) return MaskScreen::list_hits(trial, block, rows);
    const std::size_t count = blocks.end(block) - blocks.begin(block);
    std::iota(rows, rows + count, 0);
    return count;
  }

  void closest_changed(std::size_t block, const std::uint32_t* rows, std::size_t count) override {
    for (std::size_t i = 0; i < count; ++i) set_threshold(blocks.begin(block) + rows[i]);
  }

 private:
  template <class T>
  void lay_out(const Points& points, std::size_t begin, std::size_t end) {
    Buffer<T> copied;
    FramedBuffer buffer;
    FramedBuffer coarse;
    const simd::PickedRows<T> rows = points.block(begin, end, copied);
    for (std::size_t first = begin; first < end; first += lanes) {
      const std::size_t count = std::min(lanes, end - first);
      const simd::PickedRows<T> part = simd::part_of(rows, first - begin, count);
      const simd::FramedRows framed =
          is_coarse_ ? frame_.coarsen(part, buffer, coarse.reserve(count, round_up(words_, lanes)))
                     : frame_.move_in(part, buffer);
      float* tile = values_.data() + first * words_;
      if (count < lanes) std::fill_n(tile, lanes * words_, 0.0F);
      const MatrixView<float> view{framed.values, count, words_, static_cast<std::ptrdiff_t>(framed.stride)};
      simd::kernels<simd::CenterKernels<float>>().transpose(simd::pick_all(view), tile, lanes);
      std::copy_n(framed.norms, count, norms_.data() + first);
    }
  }

  // Widened by the screen's error, so that a gain in float32 is at least the true one.
  void set_threshold(std::size_t row) {
    const double error = error_;
    const double closest = std::min(closest_[row] * frame_.scale() * frame_.scale(), 1e32);
    thresholds_[row] = static_cast<float>(closest * (1 + error) - std::min(norms_[row], 1e32F) * (1 - error) +
                                          simd::kScreenUnderflow);
  }

  const Weights& weights_;
  const double* closest_;
  Team& team_;
  bool is_coarse_;
  std::size_t words_;
  Frame frame_;
  float error_;
  Buffer<float> values_, norms_, thresholds_, float_weights_, block_gains_;
  bool can_screen_ = false;
  bool backwards_ = false;
};

// Reads the rows in place.
class InPlaceScreen final : public MaskScreen {
 public:
  InPlaceScreen(const Points& points, const Weights& weights, const double* closest, Blocks cut,
                std::size_t trials, Team& team)
      : MaskScreen(cut, trials), points_(points), weights_(weights), closest_(closest), team_(team) {}

  std::vector<double> try_candidates(const std::vector<std::size_t>& candidates) override {
    const Matrix<double> dense = points_.take(candidates);
    if (points_.data.is_sparse()) return try_on_sparse_rows(dense);
    return with_value_type(points_.data, [&](auto zero) { return try_on_unit_rows<decltype(zero)>(dense); });
  }

  void closest_changed(std::size_t, const std::uint32_t*, std::size_t) override {}

 private:
  std::vector<double> try_on_sparse_rows(const Matrix<double>& candidates) {
    SparseCenters centers(candidates, SparseCenters::Use::distances);
    centers.refresh(points_.rows() * points_.values_per_row(), team_);
    return scan(candidates.rows, [&](std::size_t begin, std::size_t end, const auto& offer) {
      SparseRow stored;
      Buffer<double> squares;
      for (std::size_t row = begin; row < end; ++row) {
        points_.read(row, stored);
        centers.to_all(stored, squares);
        offer(row, [&](std::size_t trial) { return squares[trial] * (1 - 1e-9); });
      }
    });
  }

  // Between unit vectors the squared distance is 2 − 2x·c, and the row's scale can wait until after the
  // product.
  template <class T>
  std::vector<double> try_on_unit_rows(const Matrix<double>& candidates) {
    Buffer<T> converted;
    const simd::PickedRows<T> narrow =
        simd::pick_all(contiguous_rows(candidates, 0, candidates.rows, converted));
    const double error =
        static_cast<double>(candidates.cols + 40) * (std::numeric_limits<T>::epsilon() / 2 + 0x1p-50);
    const std::size_t stride = round_up(candidates.rows, simd::kMaxLanes);
    return scan(candidates.rows, [&](std::size_t begin, std::size_t end, const auto& offer) {
      Buffer<T> copied;
      Buffer<T> dots((end - begin) * stride);
      simd::kernels<simd::SumKernels<T>>().dots(points_.block(begin, end, copied), narrow, dots.data(),
                                                stride);
      for (std::size_t row = begin; row < end; ++row) {
        const double scale = points_.scale(row);
        const bool in_range = scale > 1e-30 && scale < 1e25;  // or the products may overflow or underflow
        const T* dot = dots.data() + (row - begin) * stride;
        offer(row, [&](std::size_t trial) { return in_range ? 2 - 2 * scale * dot[trial] - error : -error; });
      }
    });
  }

  // `bound_block(begin, end, offer)` calls `offer(row, lower)` for each row, where `lower(trial)` is at most
  // the squared distance to that candidate.
  template <class BoundBlock>
  std::vector<double> scan(std::size_t trials, const BoundBlock& bound_block) {
    Matrix<double> gains(blocks.number(), trials);
    team_.for_each(blocks.number(), [&](std::size_t block, std::size_t) {
      std::vector<double> sums(trials);
      for (std::size_t trial = 0; trial < trials; ++trial)
        std::fill_n(masks(trial, block), tiles_in(block), 0);
      bound_block(blocks.begin(block), blocks.end(block), [&](std::size_t row, const auto& lower) {
        for (std::size_t trial = 0; trial < trials; ++trial) {
          const double gain = closest_[row] - lower(trial);
          if (gain <= 0) continue;
          const std::size_t i = row - blocks.begin(block);
          sums[trial] += weights_[row] * gain;
          masks(trial, block)[i / lanes] |= 1U << i % lanes;
        }
      });
      std::copy(sums.begin(), sums.end(), gains.row(block));
    });
    std::vector<double> bounds(trials);
    for (std::size_t i = 0; i < gains.values.size(); ++i) bounds[i % trials] += gains.values[i] * (1 + 1e-9);
    return bounds;
  }

  Points points_;
  const Weights& weights_;
  const double* closest_;
  Team& team_;
};

}  // namespace

std::unique_ptr<TrialScreen> make_trial_screen(const Points& points, const Weights& weights,
                                               const double* closest, Blocks blocks, std::size_t trials,
                                               Team& team) {
  // Long unit rows need no frame, and fill the lanes by their columns, so a copy would gain nothing.
  const bool in_place = points.data.is_sparse() || (points.scales != nullptr && points.cols() >= 128 &&
                                                    has_contiguous_rows(points.data));
  if (in_place) return std::make_unique<InPlaceScreen>(points, weights, closest, blocks, trials, team);
  return std::make_unique<DenseScreen>(points, weights, closest, blocks, trials, team);
}

}  // namespace covey
