#include "simd/lvq_kernels.hpp"

#include <cmath>

#include "simd/lanes.hpp"
#include "simd/lvq_batch.hpp"
#include "simd/lvq_columns.hpp"

namespace covey::simd {
namespace {

constexpr size_t kWidth = kLanes<double>;

// How narrowly GLVQ attends to rows near a border. Chosen by validation.
constexpr double kSharpness = 32;

void frame(const Codebook& book) {
  for (size_t c = 0; c < book.count; ++c) frame_prototype(book, c);
}

// Copies a batch of rows to the scratch, as they are and in the frame.
template <class T>
void stage(const void* given, size_t first, size_t count, const Codebook& given_book,
           const LvqScratch& given_scratch) {
  // Local copies, which the stores below cannot alias.
  const PickedRows<T> rows = *static_cast<const PickedRows<T>*>(given);
  const Codebook book = given_book;
  const LvqScratch scratch = given_scratch;
  const size_t tail = (rows.cols - 1) / kWidth * kWidth;
  const auto in_row = lane_numbers<double>() < static_cast<double>(rows.cols - tail);
  T padded[kWidth] = {};
  for (size_t lane = 0; lane < count; ++lane) {
    const T* row = row_at(rows, first + lane);
    const auto put = [&](size_t j, Doubles values) {
      values.store_aligned(scratch.rows + lane * book.stride + j);
      if (book.slots == 0) store_framed(values, book, j, scratch.framed_rows + lane * scratch.framed_stride);
    };
    for (size_t j = 0; j < tail; j += kWidth) put(j, load_as<double>(row + j));
    const T* last = row + tail;
    if (rows.end - last < static_cast<std::ptrdiff_t>(kWidth)) {
      for (size_t j = tail; j < rows.cols; ++j) padded[j - tail] = row[j];
      last = padded;
    }
    put(tail, xsimd::select(in_row, load_as<double>(last), Doubles(0.0)));
  }
}

// The rows of either type, so that the loop is compiled once for both.
struct Source {
  const void* rows;
  void (*stage)(const void* rows, size_t first, size_t count, const Codebook& book,
                const LvqScratch& scratch);
  const char* bytes;
  std::ptrdiff_t stride_bytes;
  size_t row_bytes;
  const std::uint32_t* picks;
  size_t count;
};

template <Goal kGoal, class Search>
class Pass {
 public:
  Pass(const LvqLesson& lesson, const Codebook& book, const LvqScratch& scratch)
      : lesson_(lesson), book_(book), scratch_(scratch), search_(book, scratch, lesson.rate) {
    const double ratio = (1 - lesson.window) / (1 + lesson.window);
    window_ratio_ = ratio * ratio;
  }

  COVEY_INLINE double run(const Source source, const Codebook& book, const LvqScratch& scratch) {
    double misclassified = 0;
    std::int32_t labels[kBatch] = {};
    for (size_t first = 0; first < source.count; first += kBatch) {
      const size_t count = lesser(kBatch, source.count - first);
      for (size_t lane = 0; lane < count; ++lane) labels[lane] = lesson_.labels[source.picks[first + lane]];
      source.stage(source.rows, first, count, book, scratch);
      search_.begin(labels);
      for (size_t lane = 0; lane < count; ++lane) {
        fetch_ahead(source, first + lane);
        const Row row{lane, scratch_.rows + lane * book_.stride, labels[lane],
                      lesson_.weights != nullptr ? lesson_.weights[source.picks[first + lane]] : 1};
        const Choice choice = search_.choose(row);
        bool is_wrong = false;
        if constexpr (kGoal == Goal::nearest) is_wrong = step_nearest(row, choice.first);
        if constexpr (kGoal == Goal::nearest_two) is_wrong = step_nearest_two(row, choice);
        if constexpr (kGoal == Goal::own_and_rival) is_wrong = step_own_and_rival(row, choice);
        misclassified += static_cast<double>(is_wrong) * row.weight;
      }
      search_.end();
    }
    return misclassified;
  }

 private:
  COVEY_INLINE void fetch_ahead(const Source& source, size_t i) const {
    constexpr size_t kAhead = 32;
    constexpr size_t kMostBytes = 8192;  // the processor follows a longer row by itself
    if (i + kAhead >= source.count) return;
    const std::uint32_t pick = source.picks[i + kAhead];
    const char* row = source.bytes + static_cast<std::ptrdiff_t>(pick) * source.stride_bytes;
    for (size_t at = 0; at < lesser(source.row_bytes, kMostBytes); at += 64) prefetch(row + at);
    prefetch(row + source.row_bytes - 1);
    prefetch(lesson_.labels + pick);
    if (lesson_.weights != nullptr) prefetch(lesson_.weights + pick);
  }

  // What `weight` steps towards the same row come to.
  COVEY_INLINE double weighted(double rate, const Row& row) const {
    return lesson_.weights == nullptr || row.weight == 1 ? rate : -std::expm1(row.weight * std::log1p(-rate));
  }

  // The steps return whether the row was misclassified.
  COVEY_INLINE bool step_nearest(const Row& row, size_t nearest) {
    const bool is_right = book_.labels[nearest] == row.label;
    double rate = lesson_.rate;
    if (lesson_.rule == LvqRule::olvq1) {
      rate = lesser(rate, book_.rates[nearest]);
      book_.rates[nearest] =
          rate / greater(1 + kDirection[is_right ? 1 : 0] * row.weight * rate, rate / lesson_.rate);
    }
    search_.attract_or_repel(nearest, row, weighted(rate, row));
    return !is_right;
  }

  COVEY_INLINE bool step_nearest_two(const Row& row, Choice choice) {
    const bool first_is_right = book_.labels[choice.first] == row.label;
    if (first_is_right == (book_.labels[choice.second] == row.label)) {
      if (lesson_.rule == LvqRule::lvq3 && first_is_right) {
        const double step = weighted(lesson_.epsilon * lesson_.rate, row);
        search_.move(choice.first, row, step);
        search_.move(choice.second, row, step);
      }
      return !first_is_right;
    }
    const size_t own = first_is_right ? choice.first : choice.second;
    const size_t rival = choice.first + choice.second - own;
    const double own_square = search_.square(own, row);
    const double rival_square = search_.square(rival, row);
    if (is_in_window(own_square, rival_square, row, choice)) {
      const double step = weighted(lesson_.rate, row);
      search_.move(own, row, step);
      search_.move(rival, row, -step);
    }
    return rival_square < own_square;
  }

  COVEY_INLINE bool is_in_window(double a, double b, const Row& row, Choice choice) const {
    const double excess = lesser(a, b) - window_ratio_ * greater(a, b);
    const double rounding = (a + b) * static_cast<double>(book_.cols + 2) * 0x1p-51 + 0x1p-1000;
    if (greater(excess, -excess) <= rounding) {
      a = search_.reference(choice.first, row);
      b = search_.reference(choice.second, row);
    }
    return lesser(a, b) > window_ratio_ * greater(a, b);
  }

  // The gradient of a sigmoid of the margin (a − b)/(a + b), times a + b so that the data's scale cancels.
  COVEY_INLINE bool step_own_and_rival(const Row& row, Choice choice) {
    const double own_square = search_.square(choice.first, row);
    const double rival_square = search_.square(choice.second, row);
    const double sum = own_square + rival_square;
    if (sum > 0) {
      const double margin = (own_square - rival_square) / sum;
      const double spread = 1 + kSharpness * margin * margin;
      const double step = weighted(lesson_.rate, row) / (spread * spread);
      search_.move(choice.first, row, step * (1 - margin));
      search_.move(choice.second, row, -step * (1 + margin));
    }
    return rival_square < own_square;
  }

  const LvqLesson lesson_;
  const Codebook book_;
  const LvqScratch scratch_;
  Search search_;
  double window_ratio_;  // of squared distances
};

template <Goal kGoal, class Search = Batch<kGoal>>
double run_pass(const Source& source, const LvqLesson& lesson, const Codebook& book,
                const LvqScratch& scratch) {
  return Pass<kGoal, Search>(lesson, book, scratch).run(source, book, scratch);
}

template <class T>
double train(const PickedRows<T>& rows, const LvqLesson& lesson, const Codebook& book,
             const LvqScratch& scratch) {
  const Source source{&rows,
                      stage<T>,
                      reinterpret_cast<const char*>(rows.data),
                      rows.stride * static_cast<std::ptrdiff_t>(sizeof(T)),
                      rows.cols * sizeof(T),
                      rows.picks,
                      rows.count};
  if (lesson.rule == LvqRule::glvq) return run_pass<Goal::own_and_rival>(source, lesson, book, scratch);
  if (lesson.rule == LvqRule::lvq2_1 || lesson.rule == LvqRule::lvq3) {
    return run_pass<Goal::nearest_two>(source, lesson, book, scratch);
  }
  auto* run = run_pass<Goal::nearest>;
  if (book.slots > 0) {
    with_constant<kLvqMostColumns>(book.cols, [&](auto cols) {
      run = book.count > kWidth ? run_pass<Goal::nearest, Columns<cols(), 2>>
                                : run_pass<Goal::nearest, Columns<cols(), 1>>;
    });
  }
  return run(source, lesson, book, scratch);
}

constexpr LvqKernels lvq_table() { return {2 * kWidth, frame, train<float>, train<double>}; }

}  // namespace

COVEY_DEFINE_KERNELS(LvqKernels, lvq_table);

}  // namespace covey::simd
