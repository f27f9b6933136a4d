#include "simd/reach_kernels.hpp"

#include "simd/norm_lanes.hpp"

namespace covey::simd {
namespace {

using Mask = std::uint32_t;

template <class T>
constexpr size_t kVectors = kPanelRows / kLanes<T>;

// Float64 keeps the reference's rounding, so that a ball can have no doubtful shell at all.
template <Norm N, class T>
COVEY_INLINE Vec<T> add_column(Vec<T> total, Vec<T> difference) {
  return accumulate<N, std::is_same_v<T, float>>(total, difference);
}

template <class T>
COVEY_INLINE Mask at_most(const Vec<T>* totals, Vec<T> limit) {
  Mask mask = 0;
  COVEY_UNROLL
  for (size_t v = 0; v < kVectors<T>; ++v)
    mask |= static_cast<Mask>((totals[v] <= limit).mask()) << (v * kLanes<T>);
  return mask;
}

template <class T, size_t Count>
COVEY_INLINE void clear(Vec<T> (&totals)[Count]) {
  COVEY_UNROLL
  for (Vec<T>& total : totals) total = Vec<T>(T{0});
}

template <Norm N, class T>
Mask near_box(const Ball<T>& ball, const T* panel, const T* box) {
  Vec<T> gaps[kVectors<T>];
  clear<T>(gaps);
  for (size_t j = 0; j < ball.cols; ++j) {
    const Vec<T> low(box[j]);
    const Vec<T> high(box[ball.cols + j]);
    COVEY_UNROLL
    for (size_t v = 0; v < kVectors<T>; ++v) {
      const Vec<T> values = load(panel + j * kPanelRows + v * kLanes<T>);
      gaps[v] = add_column<N>(gaps[v], values - xsimd::min(xsimd::max(values, low), high));
    }
  }
  return at_most(gaps, Vec<T>(ball.outer));
}

template <Norm N, class T>
void scan(const Ball<T>& ball, const T* from, Mask rows, const T* to, Mask lanes, const T* box, Scan& out) {
  constexpr size_t kRows = greater<size_t>(1, 8 / kVectors<T>);  // Eight running sums hide the latency.
  const size_t cols = ball.cols;
  const Vec<T> inner(ball.inner);
  const Vec<T> outer(ball.outer);
  if (from != to && box != nullptr) rows &= near_box<N>(ball, from, box);
  Mask found = 0;
  Mask doubted = 0;
  size_t count = 0;
  while (rows != 0) {
    const T* row[kRows];
    Mask row_bit[kRows];  // 0 for the spare places in the last group
    COVEY_UNROLL
    for (size_t r = 0; r < kRows; ++r) {
      row[r] = from + lowest_bit(rows | 1U << 31);
      row_bit[r] = rows & (0 - rows);
      rows &= rows - 1;
    }
    Vec<T> totals[kRows * kVectors<T>];
    COVEY_UNROLL
    for (size_t i = 0; i < kRows * kVectors<T>; ++i) {
      totals[i] = first_term<N>(load(to + i % kVectors<T> * kLanes<T>) - *row[i / kVectors<T>]);
    }
    for (size_t at = kPanelRows; at < cols * kPanelRows; at += kPanelRows) {
      COVEY_UNROLL
      for (size_t v = 0; v < kVectors<T>; ++v) {
        const Vec<T> points = load(to + at + v * kLanes<T>);
        COVEY_UNROLL
        for (size_t r = 0; r < kRows; ++r) {
          totals[r * kVectors<T> + v] = add_column<N>(totals[r * kVectors<T> + v], points - row[r][at]);
        }
      }
    }
    if (cols > 4) {  // With many columns most groups find nothing, and one comparison shows it.
      Vec<T> least = totals[0];
      COVEY_UNROLL
      for (size_t i = 1; i < kRows * kVectors<T>; ++i) least = xsimd::min(least, totals[i]);
      if (xsimd::none(least <= outer)) continue;
    }
    COVEY_UNROLL
    for (size_t r = 0; r < kRows; ++r) {
      const Mask mask = at_most(totals + r * kVectors<T>, outer) & lanes & (0 - Mask{row_bit[r] != 0});
      const Mask doubts = mask & ~at_most(totals + r * kVectors<T>, inner);
      out.masks[count] = mask;
      out.doubts[count] = doubts;
      doubted |= doubts;
      found |= row_bit[r] & (0 - Mask{mask != 0});
      count += Mask{mask != 0};
    }
  }
  out.rows = found;
  out.has_doubts = doubted != 0;
}

template <Norm N, class T>
void compare_boxes(const Ball<T>& given, const T* from, size_t count, const T* to, Mask* near, Mask* whole) {
  const Ball<T> ball = given;
  const size_t upper = ball.cols * kPanelRows;
  for (size_t i = 0; i < count; ++i) {
    Vec<T> gaps[kVectors<T>];
    Vec<T> spans[kVectors<T>];
    clear<T>(gaps);
    clear<T>(spans);
    for (size_t at = 0; at < upper; at += kPanelRows) {
      COVEY_UNROLL
      for (size_t v = 0; v < kVectors<T>; ++v) {
        const Vec<T> above = load(to + at + v * kLanes<T>) - from[upper + at + i];
        const Vec<T> below = from[at + i] - load(to + upper + at + v * kLanes<T>);
        gaps[v] = add_column<N>(gaps[v], xsimd::max(xsimd::max(above, below), Vec<T>(T{0})));
        spans[v] = add_column<N>(spans[v], xsimd::min(above, below));
      }
    }
    near[i] = at_most(gaps, Vec<T>(ball.outer));
    whole[i] = at_most(spans, Vec<T>(ball.inner));
  }
}

template <class A, class B>
double squared(const A* a, const B* b, size_t cols) {
  constexpr size_t kStep = kLanes<double>;
  Doubles totals[4];
  clear<double>(totals);
  const auto add = [&](Doubles& total, size_t j) {
    total = accumulate<Norm::l2, true>(total, load_as<double>(a + j) - load_as<double>(b + j));
  };
  size_t j = 0;
  for (; j + 4 * kStep <= cols; j += 4 * kStep) {
    COVEY_UNROLL
    for (size_t v = 0; v < 4; ++v) add(totals[v], j + v * kStep);
  }
  for (; j + kStep <= cols; j += kStep) add(totals[0], j);
  double total = xsimd::reduce_add((totals[0] + totals[1]) + (totals[2] + totals[3]));
  for (; j < cols; ++j) total += (double{a[j]} - b[j]) * (double{a[j]} - b[j]);
  return total;
}

COVEY_INLINE std::int32_t set_bits(Mask mask) {
#if defined(__GNUC__) || defined(__clang__)
  return __builtin_popcount(mask);
#elif defined(__AVX2__)
  return static_cast<std::int32_t>(__popcnt(mask));
#else
  std::int32_t count = 0;  // MSVC has only the instruction, which the baseline lacks.
  for (; mask != 0; mask &= mask - 1) ++count;
  return count;
#endif
}

Mask take_by_row(Mask rows, const Mask* masks, std::int32_t* missing) {
  Mask satisfied = 0;
  for (; rows != 0; rows &= rows - 1) {
    const unsigned row = lowest_bit(rows);
    missing[row] -= set_bits(*masks++);
    satisfied |= Mask{missing[row] <= 0} << row;
  }
  return ~satisfied;
}

Mask take_by_lane(Mask rows, const Mask* masks, std::int32_t common, std::int32_t* missing) {
  constexpr size_t kWidth = kLanes<std::int32_t>;
  Ints taken[kVectors<std::int32_t>];
  COVEY_UNROLL
  for (Ints& part : taken) part = Ints(common);
  for (; rows != 0; rows &= rows - 1) {
    const Ints mask(static_cast<std::int32_t>(*masks++));
    COVEY_UNROLL
    for (size_t v = 0; v < kVectors<std::int32_t>; ++v) {
      taken[v] += (mask >> (lane_numbers<std::int32_t>() + static_cast<std::int32_t>(v * kWidth))) & Ints(1);
    }
  }
  Mask lacking = 0;
  COVEY_UNROLL
  for (size_t v = 0; v < kVectors<std::int32_t>; ++v) {
    const Ints left = load(missing + v * kWidth) - taken[v];
    left.store_unaligned(missing + v * kWidth);
    lacking |= static_cast<Mask>((left > Ints(0)).mask()) << (v * kWidth);
  }
  return lacking;
}

template <Norm N, class T>
constexpr typename ReachKernels<T>::ForNorm for_norm() {
  return {near_box<N, T>, scan<N, T>, compare_boxes<N, T>};
}

template <class T>
constexpr ReachKernels<T> reach_table() {
  return {{for_norm<Norm::l2, T>(), for_norm<Norm::l1, T>(), for_norm<Norm::linf, T>()},
          squared<T, float>,
          squared<T, double>};
}

constexpr TallyKernels tally_table() { return {take_by_row, take_by_lane}; }

}  // namespace

COVEY_DEFINE_KERNELS(ReachKernels<float>, reach_table<float>);
COVEY_DEFINE_KERNELS(ReachKernels<double>, reach_table<double>);
COVEY_DEFINE_KERNELS(TallyKernels, tally_table);

}  // namespace covey::simd
