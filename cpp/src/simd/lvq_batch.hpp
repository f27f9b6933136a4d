// A batch of rows across the lanes, and the prototypes that each row picks. Only lvq_kernels.cpp includes
// this.
#pragma once

#include <cmath>
#include <cstring>

#include "simd/lanes.hpp"
#include "simd/lvq_kernels.hpp"

namespace covey::simd {
namespace {

constexpr size_t kBatch = kLanes<float>;
constexpr float kFar = 1e37F;  // a square beyond it may have overflowed

// Above this rate, a batch's moves nearly always put some choice in doubt.
constexpr double kDeferringRate = 0.005;
// Up to this many columns, measuring a move costs no more than putting it off.
constexpr size_t kFewCols = 4;

// Indexed by whether a prototype has the row's class, which a branch could not predict.
constexpr double kDirection[2] = {-1, 1};

struct Row {
  size_t lane;
  const double* values;
  std::int32_t label;
  double weight;
};

/// Which prototypes a rule moves.
enum class Goal { nearest, nearest_two, own_and_rival };

/// The nearest two come in either order.
struct Choice {
  size_t first;
  size_t second;
};

/// Returns the values in the frame, before they are rounded.
COVEY_INLINE Doubles store_framed(Doubles values, const Codebook& book, size_t column, float* row) {
  alignas(64) double moved[kLanes<double>];
  ((values - load(book.origin + column)) * book.scale).store_aligned(moved);
  alignas(32) float rounded[kLanes<double>];
  for (size_t lane = 0; lane < kLanes<double>; ++lane) rounded[lane] = static_cast<float>(moved[lane]);
  std::memcpy(row + column, rounded, sizeof rounded);
  return load(moved);
}

COVEY_INLINE void frame_prototype(const Codebook& book, size_t c) {
  Doubles squares(0.0);
  size_t j = 0;
  do {
    const Doubles framed =
        store_framed(load(book.values + c * book.stride + j), book, j, book.framed + c * book.stride);
    squares = xsimd::fma(framed, framed, squares);
  } while ((j += kLanes<double>) < book.cols);
  if (book.norms != nullptr) book.norms[c] = static_cast<float>(xsimd::reduce_add(squares));
}

double reference_square(const double* row, const double* prototype, size_t cols) {
  double sum = 0;
  for (size_t j = 0; j < cols; ++j) sum += (row[j] - prototype[j]) * (row[j] - prototype[j]);
  return sum;
}

/// The nearest two by the reference distance, among the prototypes that `is_candidate`.
template <class Filter>
Choice reference_choice(const double* row, const Codebook book, const Filter is_candidate) {
  Choice choice{};
  double least = kInfinity<double>;
  double second = least;
  for (size_t c = 0; c < book.count; ++c) {
    if (!is_candidate(c)) continue;
    const double square = reference_square(row, book.values + c * book.stride, book.cols);
    if (square < least) {
      choice = {c, choice.first};
      second = least;
      least = square;
    } else if (square < second) {
      choice.second = c;
      second = square;
    }
  }
  return choice;
}

COVEY_INLINE Ints select(xsimd::batch_bool<float> condition, Ints chosen, Ints otherwise) {
  return xsimd::select(xsimd::batch_bool_cast<std::int32_t>(condition), chosen, otherwise);
}

/// In each lane, a picked prototype and its float32 square.
struct Pick {
  Ints prototype{0};
  Floats square{kFar};

  /// Takes the offer where it is nearer, and returns the square that lost.
  COVEY_INLINE Floats offer(Ints offered, Floats offered_square) {
    const Floats loser = xsimd::max(square, offered_square);
    prototype = select(offered_square < square, offered, prototype);
    square = xsimd::min(square, offered_square);
    return loser;
  }

  /// Notes a prototype's new square, and returns it in the lanes that have not picked that prototype.
  COVEY_INLINE Floats follow(Ints moved, Floats moved_square) {
    const auto is_picked = xsimd::batch_bool_cast<float>(prototype == moved);
    square = xsimd::select(is_picked, moved_square, square);
    return xsimd::select(is_picked, Floats(kFar), moved_square);
  }
};

template <Goal kGoal>
class Batch {
 public:
  Batch(const Codebook& book, const LvqScratch& scratch, double rate)
      : book_(book), scratch_(scratch), may_defer_(rate < kDeferringRate && book.cols > kFewCols) {
    // Rounding into the frame moves a difference by 2^-23 ‖x‖ and 2^-24 of its length, which changes its
    // square by less than 2^-14 of itself plus 2^-31 ‖x‖². The sum then adds 2^-24 a column.
    const float error = 0x1p-14F + static_cast<float>(book.cols + 8) * 0x1p-24F;
    // Expanded, a square is off by this share of ‖x‖² + ‖c‖² besides, which is at most 3‖x‖² + 2d².
    expansion_error_ = book.norms != nullptr ? static_cast<float>(2 * book.cols + 12) * 0x1p-24F : 0;
    widening_ = error < 0.1F ? 1 + 3 * (error + 2 * expansion_error_) : kInfinity<float>;
  }

  /// Takes in the rows that have been written to the scratch, whose classes are `labels`.
  COVEY_INLINE void begin(const std::int32_t* labels) {
    Floats norms(0.0F);
    for (size_t first = 0; first < book_.cols; first += kBatch) {
      Floats square[kBatch];
      COVEY_UNROLL
      for (size_t i = 0; i < kBatch; ++i)
        square[i] = load(scratch_.framed_rows + i * scratch_.framed_stride + first);
      transpose(square);
      Floats sums[2] = {Floats(0.0F), Floats(0.0F)};
      COVEY_UNROLL
      for (size_t j = 0; j < kBatch; ++j) {
        square[j].store_aligned(scratch_.columns + (first + j) * kBatch);
        sums[j % 2] = xsimd::fma(square[j], square[j], sums[j % 2]);
      }
      norms += sums[0] + sums[1];
    }
    // Tight, distant clusters leave expanded squares with too many close calls.
    const bool expands = book_.norms != nullptr && kRowsPerCloseCall * close_calls_ <= rows_;
    rows_ += kBatch;
    slack_ = xsimd::fma(norms, Floats(3 * (0x1p-31F + (expands ? 3 * expansion_error_ : 0))), Floats(1e-30F));
    labels_ = load(labels);
    size_t c = 0;
    for (; c + kTile <= book_.count; c += kTile)
      expands ? measure_tile<true>(c, norms) : measure_tile<false>(c, norms);
    for (; c < book_.count; ++c) measure(c);
    rank();
    is_deferring_ = may_defer_;
    if (is_deferring_) note_leeway();
  }

  /// What the reference picks for the row from the prototypes as they are now.
  COVEY_INLINE Choice choose(const Row& row) {
    const size_t lane = row.lane;
    if (is_deferring_ && !(drift_ < scratch_.leeway[lane])) catch_up<true>();
    if (!is_deferring_ && !is_certain(lane)) {
      rank();
      if (!is_certain(lane)) {
        ++close_calls_;
        return choose_by_reference(lane, row.label);
      }
    }
    return {static_cast<size_t>(scratch_.picked[lane]), static_cast<size_t>(scratch_.picked[kBatch + lane])};
  }

  /// The squared distance, summed in any order.
  COVEY_INLINE double square(size_t c, const Row& row) const {
    const double* prototype = book_.values + c * book_.stride;
    Doubles sums(0.0);
    size_t j = 0;
    do {
      const Doubles difference = load(row.values + j) - load(prototype + j);
      sums = xsimd::fma(difference, difference, sums);
    } while ((j += kLanes<double>) < book_.cols);
    return xsimd::reduce_add(sums);
  }

  double reference(size_t c, const Row& row) const {
    return reference_square(row.values, book_.values + c * book_.stride, book_.cols);
  }

  /// Moves a pick of the row `step` of the way towards it.
  COVEY_INLINE void move(size_t c, const Row& row, double step) {
    double* prototype = book_.values + c * book_.stride;
    size_t j = 0;
    do {
      const Doubles old = load(prototype + j);
      const Doubles moved = old + (load(row.values + j) - old) * step;
      const Doubles fenced = xsimd::min(xsimd::max(moved, load(book_.lowest + j)), load(book_.highest + j));
      fenced.store_aligned(prototype + j);
    } while ((j += kLanes<double>) < book_.cols);
    if (is_deferring_) {
      scratch_.deferred[deferred_++] = static_cast<std::int32_t>(c);
      drift_ += std::fabs(step) * (scratch_.distances[row.lane] + drift_) + book_.rounding;
    } else {
      frame_prototype(book_, c);
      follow(c);
    }
  }

  /// Towards a row of its class, and away from any other.
  COVEY_INLINE void attract_or_repel(size_t c, const Row& row, double rate) {
    move(c, row, kDirection[book_.labels[c] == row.label ? 1 : 0] * rate);
  }

  COVEY_INLINE void end() {
    if (is_deferring_) catch_up<false>();
  }

 private:
  static constexpr size_t kTile = 8;
  static constexpr size_t kRowsPerCloseCall = 64;

  // The bounds are loose by far more than the rounding here and in `drift_`. A NaN allows no drift.
  COVEY_INLINE void note_leeway() const {
    const auto at_least = [&](Floats square) { return xsimd::sqrt((square - slack_) * (1 / widening_)); };
    Floats distance = xsimd::sqrt(first_reach());
    Floats leeway = at_least(rest_) - distance;
    if constexpr (kGoal == Goal::own_and_rival) {
      const Floats rival = xsimd::sqrt(reach(second_.square));
      const Floats rival_leeway = at_least(rival_rest_) - rival;
      leeway =
          xsimd::select((leeway > 0) & (rival_leeway > 0), xsimd::min(leeway, rival_leeway), Floats(0.0F));
      distance = xsimd::max(distance, rival);
    }
    leeway.store_aligned(scratch_.leeway);
    distance.store_aligned(scratch_.distances);
  }

  // Takes in the moves that were put off, and puts off no more in this batch.
  template <bool kFollow>
  COVEY_INLINE void catch_up() {
    const bool takes_all = book_.count <= deferred_;
    for (size_t i = 0; i < lesser(book_.count, deferred_); ++i) {
      const size_t c = takes_all ? i : static_cast<size_t>(scratch_.deferred[i]);
      frame_prototype(book_, c);
      if constexpr (kFollow) follow(c);
    }
    is_deferring_ = false;
    deferred_ = 0;
    drift_ = 0;
  }

  COVEY_INLINE void follow(size_t moved) {
    const Ints prototype(static_cast<std::int32_t>(moved));
    const Floats square = measure(moved);
    if constexpr (kGoal == Goal::nearest) {
      rest_ = xsimd::min(rest_, first_.follow(prototype, square));
    } else if constexpr (kGoal == Goal::nearest_two) {
      rest_ = xsimd::min(rest_, second_.follow(prototype, first_.follow(prototype, square)));
    } else {
      const auto is_own = owns(moved);
      rest_ = xsimd::min(rest_, first_.follow(prototype, xsimd::select(is_own, square, Floats(kFar))));
      rival_rest_ =
          xsimd::min(rival_rest_, second_.follow(prototype, xsimd::select(is_own, Floats(kFar), square)));
    }
  }

  template <bool kExpands>
  COVEY_INLINE void measure_tile(size_t first, Floats norms) const {
    const float* prototypes = book_.framed + first * book_.stride;
    Floats sums[kTile];
    COVEY_UNROLL
    for (size_t c = 0; c < kTile; ++c) sums[c] = Floats(0.0F);
    size_t j = 0;
    do {
      const Floats column = load(scratch_.columns + j * kBatch);
      COVEY_UNROLL
      for (size_t c = 0; c < kTile; ++c) {
        const Floats value(prototypes[c * book_.stride + j]);
        sums[c] = kExpands ? xsimd::fma(column, value, sums[c])
                           : xsimd::fma(column - value, column - value, sums[c]);
      }
    } while (++j < book_.cols);
    COVEY_UNROLL
    for (size_t c = 0; c < kTile; ++c) {
      if constexpr (kExpands) sums[c] = xsimd::fma(sums[c], Floats(-2.0F), norms + book_.norms[first + c]);
      sums[c].store_aligned(scratch_.squares + (first + c) * kBatch);
    }
  }

  COVEY_INLINE Floats measure(size_t c) const {
    const float* prototype = book_.framed + c * book_.stride;
    Floats sums[4] = {Floats(0.0F), Floats(0.0F), Floats(0.0F), Floats(0.0F)};
    size_t j = 0;
    do {
      COVEY_UNROLL
      for (size_t part = 0; part < 4; ++part) {
        const Floats difference = load(scratch_.columns + (j + part) * kBatch) - prototype[j + part];
        sums[part] = xsimd::fma(difference, difference, sums[part]);
      }
    } while ((j += 4) < book_.cols);
    const Floats square = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    square.store_aligned(scratch_.squares + c * kBatch);
    return square;
  }

  COVEY_INLINE xsimd::batch_bool<float> owns(size_t c) const {
    return xsimd::batch_bool_cast<float>(labels_ == Ints(book_.labels[c]));
  }

  COVEY_INLINE void rank() {
    // A lane that nothing is offered to keeps kFar, and must not follow a prototype.
    first_ = second_ = {Ints(-1), Floats(kFar)};
    rest_ = rival_rest_ = Floats(kFar);
    Ints prototype(0);
    for (size_t c = 0; c < book_.count; ++c, prototype += 1) {
      const Floats square = load(scratch_.squares + c * kBatch);
      if constexpr (kGoal == Goal::nearest) {
        rest_ = xsimd::min(rest_, first_.offer(prototype, square));
      } else if constexpr (kGoal == Goal::nearest_two) {
        const Ints loser = select(square < first_.square, first_.prototype, prototype);
        rest_ = xsimd::min(rest_, second_.offer(loser, first_.offer(prototype, square)));
      } else {
        const auto is_own = owns(c);
        rest_ = xsimd::min(rest_, first_.offer(prototype, xsimd::select(is_own, square, Floats(kFar))));
        rival_rest_ =
            xsimd::min(rival_rest_, second_.offer(prototype, xsimd::select(is_own, Floats(kFar), square)));
      }
    }
    first_.prototype.store_unaligned(scratch_.picked);
    second_.prototype.store_unaligned(scratch_.picked + kBatch);
  }

  // A prototype whose square exceeds this is farther, by the reference, than one whose square is `square`.
  // For a row that overflows in the frame it is infinite or NaN, so nothing does.
  COVEY_INLINE Floats reach(Floats square) const { return xsimd::fma(square, Floats(widening_), slack_); }

  COVEY_INLINE Floats first_reach() const {
    return reach(kGoal == Goal::nearest_two ? xsimd::max(first_.square, second_.square) : first_.square);
  }

  COVEY_INLINE bool is_certain(size_t lane) const {
    auto certain = first_reach() < rest_;
    if constexpr (kGoal == Goal::own_and_rival) certain = certain & (reach(second_.square) < rival_rest_);
    return (certain.mask() >> lane & 1U) != 0;
  }

  COVEY_INLINE Choice choose_by_reference(size_t lane, std::int32_t label) const {
    const auto nearest_within = [&](Floats reaches, bool own) {
      alignas(64) float lanes[kBatch];
      reaches.store_aligned(lanes);
      const float limit = lanes[lane] < kFar ? lanes[lane] : kInfinity<float>;
      const auto is_candidate = [squares = scratch_.squares + lane, labels = book_.labels, limit, label,
                                 own](size_t c) {
        return !(squares[c * kBatch] > limit) &&
               (kGoal != Goal::own_and_rival || (labels[c] == label) == own);
      };
      return reference_choice(scratch_.rows + lane * book_.stride, book_, is_candidate);
    };
    const Choice choice = nearest_within(first_reach(), true);
    if constexpr (kGoal != Goal::own_and_rival) return choice;
    return {choice.first, nearest_within(reach(second_.square), false).first};
  }

  const Codebook book_;
  const LvqScratch scratch_;
  const bool may_defer_;
  bool is_deferring_ = false;
  size_t deferred_ = 0;
  double drift_ = 0;  // at least the total length of the deferred moves, in the frame
  size_t rows_ = 0;
  size_t close_calls_ = 0;
  float expansion_error_;
  float widening_;
  Floats slack_;
  Ints labels_;
  Pick first_;
  Pick second_;
  Floats rest_;        // at most the square of any prototype that competes with the picks
  Floats rival_rest_;  // the same for the second pick, where it has competitors of its own
};

}  // namespace
}  // namespace covey::simd
