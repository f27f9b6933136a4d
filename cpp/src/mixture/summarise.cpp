#include "mixture/summarise.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/machine.hpp"
#include "mixture/density.hpp"

namespace covey {
namespace {

constexpr std::size_t kRowsToPayForMerge = 384;

// A summary can be as large as hundreds of megabytes.
template <class Body>
void in_steps(std::size_t count, Team& team, const Body& body) {
  const Blocks steps{count, rows_per_task(1)};
  for (std::size_t step = 0; step < steps.number(); ++step) {
    if (step > 0) team.poll();
    body(steps.begin(step), steps.end(step));
  }
}

simd::Masses masses_of(const RowBlock& block) {
  return {block.table, block.factors.data(), block.weights.data()};
}

// Whether a few rows show that listing would leave out enough to repay it. More columns make a row dearer to
// sum, and wider vectors cheaper. The constants are fitted to timings.
bool is_worth_listing(const RowBlock& block, std::size_t most_narrow_cols) {
  const std::size_t components = block.table.components;
  if (components <= 4 || block.tiles.cols + 5 < most_narrow_cols) return false;
  constexpr std::size_t kSample = 8;
  std::size_t nonzero = 0;
  for (std::size_t c = 0; c < components; ++c) {
    for (std::size_t i = 0; i < kSample; ++i) nonzero += block.at(c, i * block.count() / kSample) > 0 ? 1 : 0;
  }
  return nonzero < components * std::min<std::size_t>(6, block.tiles.cols + 7 - most_narrow_cols);
}

}  // namespace

void check_memory(const DataView& points, std::size_t components, std::size_t matrices, const Team& team) {
  const auto cols = static_cast<double>(points.cols());
  const double model =
      2 * static_cast<double>(components) * (cols + 96) + static_cast<double>(matrices) * cols * (cols + 8);
  // A pass holds a summary for each slot that it has a task for, and a few models live beside them.
  const auto copies =
      static_cast<double>(6 + std::min(team.slots(), ceil_div(points.rows(), kRowsToPayForMerge)));
  require_memory(8 * copies * model + 4 * static_cast<double>(points.rows()), "The Gaussian mixture",
                 "Use covariance_type='diag', fewer components or fewer columns.");
}

void Summary::reset(const Anchors& anchors, Team& team) {
  const std::size_t cols = anchors.origins.cols;
  const std::size_t stride = round_up(cols, simd::kMomentPadding);
  const std::size_t square_rows = anchors.squares == simd::Squares::full       ? cols
                                  : anchors.squares == simd::Squares::diagonal ? 1
                                                                               : 0;
  layout = {anchors.squares, cols, stride, simd::kMomentPadding + (1 + square_rows) * stride};
  records.resize(anchors.origins.rows * layout.size);
  in_steps(records.size(), team, [&](std::size_t begin, std::size_t end) {
    std::fill(records.data() + begin, records.data() + end, 0.0);
  });
  log_likelihood = 0;
}

void Summary::merge(const Summary& other, Team& team) {
  double* sums = records.data();
  in_steps(records.size(), team, [&](std::size_t begin, std::size_t end) {
    std::transform(sums + begin, sums + end, other.records.data() + begin, sums + begin, std::plus<>());
  });
  log_likelihood += other.log_likelihood;
}

double Summary::total_mass() const {
  double total = 0;
  for (std::size_t at = 0; at < records.size(); at += layout.size) total += records[at];
  return total;
}

Summary Summariser::summarise(const Mixture& model, const Anchors& anchors) {
  const Density density(model, rows_.points.rows(), team_);
  constexpr double kFarthest = 1000;  // short of the subnormal numbers
  const double least_share = *std::min_element(anchors.shares.begin(), anchors.shares.end());
  const double reach = std::min(kFarthest, 53 - std::log2(least_share));
  const auto respond = [&](RowBlock& block) {
    density.score(block, reach, team_);
    block.exponentiate(-reach);
  };
  return pass(respond, density.block_shape(), density.row_cost(), anchors, 0, rows_.points.rows());
}

Summary Summariser::summarise(const Assign& assign, const Anchors& anchors, std::size_t begin,
                              std::size_t end) {
  const auto respond = [&](RowBlock& block) {
    std::fill_n(block.table.values, block.table.components * block.table.stride, 0.0);
    std::fill_n(block.factors.data(), block.table.rows, 1.0);
    std::fill_n(block.peaks.data(), block.table.rows, 0.0);
    assign(block);
  };
  const std::size_t cols = anchors.origins.cols;
  const BlockShape shape(anchors.origins.rows, cols, anchors.squares != simd::Squares::full);
  return pass(respond, shape, 8 * anchors.origins.rows + cols * cols, anchors, begin, end);
}

Summary Summariser::pass(const std::function<void(RowBlock&)>& respond, const BlockShape& shape,
                         std::size_t row_cost, const Anchors& anchors, std::size_t begin, std::size_t end) {
  const std::size_t components = anchors.origins.rows;
  const std::size_t cols = anchors.origins.cols;
  // Summing every row for every component is quicker than listing rows, while there is little to skip.
  const bool is_full = anchors.squares == simd::Squares::full;
  const bool is_narrow = !shape.keeps_rows && (!is_full || cols <= kernels_.most_narrow_cols);
  const std::size_t block_rows = shape.rows;
  const Blocks tasks = mixture_tasks(end - begin, block_rows, row_cost, kRowsToPayForMerge);
  // A tied fit can come to need a matrix for each component after it has begun.
  if (is_full) check_memory(rows_.points, components, components, team_);
  Summary total(anchors, team_);
  const std::size_t stride = total.layout.stride;
  padded_origins_.assign(components * stride, 0.0);
  for (std::size_t c = 0; c < components; ++c)
    std::copy_n(anchors.origins.row(c), cols, &padded_origins_[c * stride]);
  const auto compute = [&](std::size_t task, std::size_t slot, std::size_t worker) {
    Workspace& space = workspaces_[worker];
    Summary& part = parts_[slot];
    part.reset(anchors, team_);
    bool has_partial_sums = false;
    if (is_narrow) {
      const std::size_t moments = is_full ? (cols + 1) * (cols + 2) / 2 : 2 * cols + 1;
      space.partial_sums.resize(components * moments * simd::kMomentPadding, 0.0);
    }
    if (is_full) {
      space.staged.resize(2 * simd::kMomentBatch * (stride + simd::kMomentPadding));
    }
    const std::size_t last = begin + tasks.end(task);
    for (std::size_t first = begin + tasks.begin(task); first < last; first += block_rows) {
      space.block.load(rows_.points, first, last, shape);
      respond(space.block);
      part.log_likelihood += weigh(space.block);
      if (is_narrow && !is_worth_listing(space.block, kernels_.most_narrow_cols)) {
        kernels_.add_narrow(space.block.tiles, masses_of(space.block), anchors.origins.values.data(),
                            anchors.squares, space.partial_sums.data());
        has_partial_sums = true;
      } else {
        add_listed_rows(space, anchors, part);
      }
      if (row_cost > 4096) team_.poll();
    }
    if (has_partial_sums)
      kernels_.fold_narrow(space.partial_sums.data(), components, part.layout, part.records.data());
  };
  team_.reduce(tasks.number(), compute, [&](std::size_t slot) { total.merge(parts_[slot], team_); });
  return total;
}

double Summariser::weigh(RowBlock& block) const {
  const double sum = block.weigh(rows_.weights, rows_.weight_scale);
  for (std::size_t i = 0; !std::isfinite(sum) && i < block.count(); ++i) {
    if (block.weights[i] > 0 && !std::isfinite(block.peaks[i])) refuse_distant_row(block.first + i);
  }
  return sum;
}

void Summariser::add_listed_rows(Workspace& space, const Anchors& anchors, Summary& summary) const {
  RowBlock& block = space.block;
  const simd::Masses masses = masses_of(block);
  const MatrixView<double> rows = block.rows();
  space.listed.resize(block.table.rows + 8);
  for (std::size_t c = 0; c < anchors.origins.rows; ++c) {
    const double least = anchors.shares[c] * std::numeric_limits<double>::epsilon();
    const std::size_t count = kernels_.list_rows(masses, c, least, space.listed.data());
    if (count == 0) continue;
    kernels_.add_listed(simd::pick(rows, space.listed.data(), count), &block.at(c, 0), masses.factors,
                        &padded_origins_[c * summary.layout.stride], summary.layout, space.staged.data(),
                        &summary.records[c * summary.layout.size]);
    if (summary.layout.size > 4096) team_.poll();
  }
}

}  // namespace covey
