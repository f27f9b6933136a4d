#include "mixture/component_screen.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/floats.hpp"
#include "search/sample.hpp"
#include "simd/pair_kernels.hpp"

namespace covey {
namespace {

// Within these, no sum overflows, and what underflows is far less than kSlack.
constexpr double kLargestWeight = 1e15;
constexpr double kLargestNorm = 1e18;
constexpr double kLargestConstant = 1e35;
constexpr double kSlack = 0x1p-10;

constexpr std::size_t kPanelsAtOnce = 3;
// A listed pair costs about as much as this many when all are scored.
constexpr std::size_t kListedCost = 4;

std::size_t lanes() { return simd::kernels<simd::ScreenKernels>().lanes; }

}  // namespace

ComponentScreen::ComponentScreen(const simd::Gaussians& model, const MatrixView<double>& means, bool is_diag,
                                 Team& team)
    : covariance_(is_diag ? kernels_.diag : kernels_.spherical),
      model_(model),
      components_(means.rows),
      cols_(means.cols),
      words_(is_diag ? 2 * cols_ : cols_ + 1),
      is_diag_(is_diag),
      origin_(middle_of(means)),
      units_(cols_, kInfinity),
      panels_(round_up(components_, lanes()) * (simd::kPanelHeader + words_)) {
  // A column's unit is its widest deviation, so that no weight is below 1.
  for (std::size_t c = 0; is_diag && c < components_; ++c) {
    for (std::size_t j = 0; j < cols_; ++j) units_[j] = std::min(units_[j], model.scales[c * cols_ + j]);
  }
  if (!is_diag) units_.assign(cols_, std::sqrt(*std::min_element(model.scales, model.scales + components_)));

  std::atomic<bool> in_range{true};
  const Blocks blocks{components_, round_up(rows_per_task(4 * words_), simd::kMaxLanes)};
  team.for_blocks(blocks, [&](std::size_t begin, std::size_t end, std::size_t) {
    const std::size_t stride = round_up(words_, simd::kMaxLanes);
    Buffer<float> values(lanes() * stride, 0.0F);
    float constants[simd::kMaxLanes] = {};
    for (std::size_t first = begin; first < end; first += lanes()) {
      const std::size_t count = std::min(lanes(), end - first);
      for (std::size_t i = 0; i < count; ++i) {
        if (!expand_component(first + i, &values[i * stride], constants[i])) in_range = false;
      }
      simd::kernels<simd::ScreenKernels>().fine.pack_panel({values.data(), constants, stride}, count, words_,
                                                           0,
                                                           &panels_[first * (simd::kPanelHeader + words_)]);
    }
  });
  is_usable_ = in_range;
}

// The terms' sizes add up to at most twice Σ w m² + Σ w y², plus the constant. Shrinking those three by the
// share that rounding can reach makes the sum a lower bound on minus the score.
bool ComponentScreen::expand_component(std::size_t component, float* words, float& constant) const {
  const double error = static_cast<double>(4 * words_ + cols_ + 64) * 0x1p-25;
  const double* mean = model_.means + component * cols_;
  const double* scales = model_.scales + component * model_.scale_stride;
  const double own_scale = is_diag_ ? 0 : std::sqrt(*scales);
  double norm = 0;
  double heaviest = 0;
  for (std::size_t j = 0; j < cols_; ++j) {
    const double scale = is_diag_ ? scales[j] : own_scale;
    const double ratio = scale / units_[j];
    const double offset = (mean[j] - origin_[j]) * scale;
    norm += offset * offset;
    heaviest += ratio * ratio;
    // A panel holds −2 times each word.
    words[j] = static_cast<float>(offset * ratio);
    words[is_diag_ ? cols_ + j : cols_] = static_cast<float>(ratio * ratio * (error - 1) / 2);
  }
  const double own = model_.constants[component];  // minus infinity for a weight of 0
  constant = static_cast<float>(
      std::min(norm * (1 - error) - own * (own > 0 ? 1 + error : 1 - error), kLargestConstant));
  return heaviest < kLargestWeight && norm < kLargestWeight * kLargestNorm;
}

// Leaves a lower bound on minus each score, row by row.
void ComponentScreen::bound_scores(RowBlock& block, Team& team) const {
  RowBlock::ScreenScratch& scratch = block.screen;
  const std::size_t stride = round_up(components_, simd::kMaxLanes);
  const simd::FramedRows expanded = scratch.expanded.reserve(block.count(), round_up(words_, 16) | 16);
  covariance_.expand(simd::pick_all(block.rows()), origin_.data(), units_.data(), expanded);
  // The norms only say which rows are out of range, and a NaN puts all of such a row's scores in doubt.
  std::transform(expanded.norms, expanded.norms + block.count(), expanded.norms, [](float norm) {
    return norm < kLargestNorm ? 0 : std::numeric_limits<float>::quiet_NaN();
  });
  scratch.bounds.resize(block.count() * stride);
  const Blocks runs{components_, round_up(rows_per_task(words_), kPanelsAtOnce * lanes())};
  for (std::size_t run = 0; run < runs.number(); ++run) {
    if (run > 0) team.poll();
    const std::size_t first = runs.begin(run);
    simd::kernels<simd::PairKernels>().screen(expanded, block.count(),
                                              {&panels_[first * (simd::kPanelHeader + words_)],
                                               ceil_div(runs.end(run) - first, lanes()), words_, 0},
                                              &scratch.bounds[first], stride);
  }
}

void ComponentScreen::score_listed(RowBlock& block, std::size_t count, Team& team) const {
  const Blocks runs{count, 4 * rows_per_task(cols_)};
  for (std::size_t run = 0; run < runs.number(); ++run) {
    if (run > 0) team.poll();
    const std::size_t first = runs.begin(run);
    covariance_.score_pairs(
        simd::pick_all(block.rows()), model_,
        {&block.screen.rows[first], &block.screen.components[first], runs.end(run) - first}, block.table);
  }
}

bool ComponentScreen::score(RowBlock& block, double reach, Team& team) const {
  RowBlock::ScreenScratch& scratch = block.screen;
  if (scratch.rest.covers_next_batch()) return false;
  bound_scores(block, team);
  const std::size_t count = block.count();
  const std::size_t stride = round_up(components_, simd::kMaxLanes);
  const std::size_t most = count * components_ / kListedCost;
  for (auto* list : {&scratch.rows, &scratch.components}) list->resize(most + components_ + 8);
  scratch.promising.resize(count);

  std::fill_n(block.table.values, components_ * block.table.stride, -kInfinity);
  for (std::uint32_t i = 0; i < count; ++i) {
    scratch.rows[i] = i;
    scratch.components[i] = scratch.promising[i] =
        kernels_.find_least(&scratch.bounds[i * stride], components_);
  }
  score_listed(block, count, team);

  std::size_t listed = 0;
  for (std::uint32_t i = 0; i < count && listed <= most; ++i) {
    const double best = block.at(scratch.promising[i], i);
    const double limit = reach + kSlack - best + (reach + std::abs(best)) * 0x1p-22;
    std::uint32_t* const first = &scratch.components[listed];
    std::uint32_t* const last = kernels_.list_within(
        &scratch.bounds[i * stride], components_,
        limit < kLargestConstant ? static_cast<float>(limit) : std::numeric_limits<float>::infinity(), first);
    const auto others = static_cast<std::size_t>(std::remove(first, last, scratch.promising[i]) - first);
    std::fill_n(&scratch.rows[listed], others, i);
    listed += others;
  }
  if (listed > most) {
    scratch.rest.begin();
    return false;
  }
  score_listed(block, listed, team);
  return true;
}

}  // namespace covey
