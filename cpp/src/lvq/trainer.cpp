#include "lvq/trainer.hpp"

#include <algorithm>
#include <cmath>
#include <type_traits>
#include <utility>

#include "core/checks.hpp"
#include "search/frame.hpp"

namespace covey {
namespace {

bool moves_only_nearest(LvqRule rule) { return rule == LvqRule::lvq1 || rule == LvqRule::olvq1; }

// Whether the prototypes include the ones that the rule compares.
bool can_step(LvqRule rule, const std::vector<std::int32_t>& labels) {
  if (moves_only_nearest(rule)) return true;
  if (rule != LvqRule::glvq) return labels.size() > 1;
  return std::any_of(labels.begin(), labels.end(), [&](std::int32_t label) { return label != labels[0]; });
}

// Only a fair number of prototypes repay their norms, and long rows leave too many close calls.
bool expansion_pays(std::size_t count, std::size_t cols) { return count >= 32 && cols >= 8 && cols <= 256; }

// No expanded square of such values overflows float32.
constexpr double kLargestExpanded = 1e14;

// The largest value in the frame of anything within the fence.
double reach_of(const Matrix<double>& fence, const Frame& frame) {
  double reach = 0;
  for (std::size_t j = 0; j < fence.cols; ++j)
    reach = std::max({reach, frame.origin()[j] - fence(0, j), fence(1, j) - frame.origin()[j]});
  return reach * frame.scale();
}

template <class T>
T* zeroed(Buffer<T>& buffer, std::size_t size) {
  buffer.assign(size, T{0});
  return buffer.data();
}

}  // namespace

Trainer::Trainer(LvqModel& model, const Examples& examples, const LvqOptions& options, LvqSearch search)
    : model_(model), examples_(examples), options_(options) {
  constexpr std::size_t lanes = simd::kMaxLanes;
  const std::size_t count = model.prototypes.rows;
  const std::size_t cols = model.prototypes.cols;
  const std::size_t stride = round_up(cols, lanes / 2);
  const std::size_t framed_stride = round_up(cols, lanes);
  const bool in_columns = search == LvqSearch::fastest && moves_only_nearest(options.rule) &&
                          cols <= simd::kLvqMostColumns &&
                          count <= simd::kernels<simd::LvqKernels>().most_in_columns;
  const std::size_t slots = in_columns ? lanes : 0;
  values_.assign(in_columns ? cols * slots : count * stride, in_columns ? simd::kLvqFar : 0);
  std::copy(model.labels.begin(), model.labels.end(), zeroed(labels_, std::max(count, slots)));
  const Frame frame(examples.points, false);
  book_ = {count,
           cols,
           stride,
           slots,
           values_.data(),
           zeroed(framed_, count * stride),
           nullptr,
           labels_.data(),
           model.rates.data(),
           zeroed(origin_, stride),
           frame.scale(),
           0,
           zeroed(lowest_, stride),
           zeroed(highest_, stride)};
  scratch_ = {framed_stride,
              zeroed(rows_, lanes * stride),
              zeroed(framed_rows_, lanes * framed_stride),
              zeroed(columns_, lanes * framed_stride),
              zeroed(squares_, lanes * count),
              zeroed(exact_squares_, slots),
              zeroed(leeway_, lanes),
              zeroed(distances_, lanes),
              zeroed(picked_, 2 * lanes),
              zeroed(deferred_, 2 * lanes)};
  std::copy_n(frame.origin(), cols, origin_.data());

  Matrix<double> fence = model.bounds;
  for (std::size_t j = 0; j < cols; ++j) {
    const double margin = (fence(1, j) - fence(0, j)) / 2;
    fence(0, j) = std::max(fence(0, j) - margin, -kLargestValue);
    fence(1, j) = std::min(fence(1, j) + margin, kLargestValue);
  }
  for (std::size_t c = 0; c < count; ++c) {
    widen_to(model.prototypes.row(c), fence);  // in case the caller has put it outside
    for (std::size_t j = 0; j < cols; ++j) value(c, j) = model.prototypes(c, j);
  }
  for (const double bound : fence.values) book_.rounding += std::abs(bound) * 0x1p-52 * book_.scale;
  if (expansion_pays(count, cols) && reach_of(fence, frame) < kLargestExpanded)
    book_.norms = zeroed(norms_, count);
  std::copy_n(fence.row(0), cols, lowest_.data());
  std::copy_n(fence.row(1), cols, highest_.data());
  if (!in_columns) simd::kernels<simd::LvqKernels>().frame(book_);
}

double Trainer::pass(double rate, double decay, Team& team) {
  if (!can_step(options_.rule, model_.labels)) {
    team.poll();
    return 0;
  }
  const auto& kernels = simd::kernels<simd::LvqKernels>();
  const simd::LvqLesson lesson{options_.rule,           rate * decay,
                               options_.window * decay, options_.epsilon * decay,
                               examples_.labels.data(), examples_.weights.from(0)};
  // Long enough to hide the first rows' cache misses, and short enough to poll in time if all is rechecked.
  const Blocks blocks{examples_.order.size(), 16 * rows_per_task((book_.cols + 4) * (book_.count + 8))};
  double misclassified = 0;
  for (std::size_t block = 0; block < blocks.number(); ++block) {
    misclassified += examples_.points.visit([&](const auto& view) {
      const auto rows =
          simd::pick(view, &examples_.order[blocks.begin(block)], blocks.end(block) - blocks.begin(block));
      if constexpr (std::is_same_v<decltype(rows.data), const float*>) {
        return kernels.train_on_floats(rows, lesson, book_, scratch_);
      } else {
        return kernels.train_on_doubles(rows, lesson, book_, scratch_);
      }
    });
    team.poll();
  }
  for (std::size_t c = 0; c < book_.count; ++c) {
    for (std::size_t j = 0; j < book_.cols; ++j) model_.prototypes(c, j) = value(c, j);
  }
  return misclassified;
}

void shuffle_rows(Buffer<std::uint32_t>& order, SplitMix& stream, Team& team) {
  std::uint32_t* rows = order.data();
  const Blocks blocks{order.size(), 1 << 18};
  for (std::size_t block = 0; block < blocks.number(); ++block) {
    SplitMix draws = stream;  // a local copy stays in a register
    for (std::size_t i = blocks.begin(block); i < blocks.end(block); ++i)
      std::swap(rows[i], rows[(draws.next_upper() >> 32) * (i + 1) >> 32]);
    stream = draws;
    team.poll();
  }
}

}  // namespace covey
