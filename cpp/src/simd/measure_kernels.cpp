#include "simd/measure_kernels.hpp"

#include "simd/measure_lanes.hpp"

namespace covey::simd {
namespace {

using Mask = std::uint32_t;
constexpr size_t kWidth = kLanes<double>;
constexpr size_t kVectors = 4;

// Corners with `step` between their columns: one box, or a panel of them. A point is both of its corners.
struct Corners {
  const double* low;
  const double* high;
  size_t step;
};

template <class V>
COVEY_INLINE V either(Doubles low_end, Doubles high_end) {
  if constexpr (std::is_same_v<V, Interval>) {
    return {low_end, high_end};
  } else {
    return low_end;
  }
}

template <bool IsScan, class V, class Formula>
COVEY_INLINE void take_columns(const Gauge& gauge, const Corners& from, const Corners& to, size_t first,
                               Formula* sums) {
  for (size_t j = 0; j < gauge.cols; ++j) {
    const V a = either<V>(Doubles(from.low[j * from.step]), Doubles(from.high[j * from.step]));
    COVEY_UNROLL
    for (size_t v = 0; v < kVectors; ++v) {
      const size_t at = j * kPanelRows + first + v * kWidth;
      const V b = either<V>(load(to.low + at), load(to.high + at));
      if constexpr (IsScan) {
        sums[v].scan(a, b);
      } else {
        sums[v].add(a, b, gauge);
      }
    }
  }
}

template <template <class> class Formula, class V>
void fold(const Gauge& given, const Corners& from, const Corners& to, double* out) {
  const Gauge gauge = given;
  for (size_t first = 0; first < kPanelRows; first += kVectors * kWidth) {
    Formula<V> sums[kVectors];
    if constexpr (Formula<V>::kScans) take_columns<true, V>(gauge, from, to, first, sums);
    take_columns<false, V>(gauge, from, to, first, sums);
    COVEY_UNROLL
    for (size_t v = 0; v < kVectors; ++v) sums[v].result(gauge).store_unaligned(out + first + v * kWidth);
  }
}

using Fold = void (*)(const Gauge&, const Corners&, const Corners&, double*);

template <class V>
Fold fold_for(Measure measure) {
  switch (measure) {
    case Measure::l2:
      return fold<Squares, V>;
    case Measure::l1:
      return fold<Magnitudes, V>;
    case Measure::linf:
      return fold<Greatest, V>;
    case Measure::lp:
      return fold<Powers, V>;
    case Measure::canberra:
      return fold<Canberra, V>;
    case Measure::braycurtis:
      return fold<BrayCurtis, V>;
    case Measure::hamming:
      return fold<Hamming, V>;
    case Measure::nan_euclidean:
      return fold<NanEuclidean, V>;
    default:
      return fold<Agreements, V>;
  }
}

void from_rows(const Gauge& gauge, const double* rows, size_t count, const double* panel, double* out,
               size_t stride) {
  const Fold measure = fold_for<Doubles>(gauge.measure);
  for (size_t i = 0; i < count; ++i, rows += gauge.cols)
    measure(gauge, {rows, rows, 1}, {panel, panel, kPanelRows}, out + i * stride);
}

Mask from_panel(const Gauge& gauge, const double* from, Mask rows, const double* limits, const double* to,
                Mask lanes, PanelPairs& out) {
  const Fold measure = fold_for<Doubles>(gauge.measure);
  Mask found = 0;
  for (; rows != 0; rows &= rows - 1) {
    const unsigned row = lowest_bit(rows);
    measure(gauge, {from + row, from + row, kPanelRows}, {to, to, kPanelRows}, out.reduced[row]);
    out.within[row] = word_at_most(out.reduced[row], limits[row]) & lanes;
    found |= Mask{out.within[row] != 0} << row;
  }
  return found;
}

void bound(const Gauge& gauge, const Corners& from, const Corners& to, double* bounds) {
  fold_for<Interval>(gauge.measure)(gauge, from, to, bounds);
  if (gauge.measure != Measure::lp && gauge.measure != Measure::canberra) return;
  // These two, unlike the others, may round against the order of their terms.
  const double slack = gauge.measure == Measure::lp && gauge.p < 1 ? 1e-10 / gauge.p : 1e-10;
  for (size_t lane = 0; lane < kPanelRows; ++lane) bounds[lane] *= 1 - slack;
}

void to_box(const Gauge& gauge, const double* panel, const double* box, double* bounds) {
  bound(gauge, {box, box + gauge.cols, 1}, {panel, panel, kPanelRows}, bounds);
}

Mask near_box(const Ball<double>& ball, const double* panel, const double* box) {
  alignas(64) double bounds[kPanelRows];
  to_box(ball.gauge, panel, box, bounds);
  return word_at_most(bounds, ball.outer);
}

void scan(const Ball<double>& ball, const double* from, Mask rows, const double* to, Mask lanes,
          const double* box, Scan& out) {
  const Fold measure = fold_for<Doubles>(ball.gauge.measure);
  if (from != to && box != nullptr) rows &= near_box(ball, from, box);
  out.rows = 0;
  out.has_doubts = false;
  for (size_t count = 0; rows != 0; rows &= rows - 1) {
    const unsigned row = lowest_bit(rows);
    alignas(64) double reduced[kPanelRows];
    measure(ball.gauge, {from + row, from + row, kPanelRows}, {to, to, kPanelRows}, reduced);
    const Mask near = word_at_most(reduced, ball.outer) & lanes;
    out.masks[count] = near | Mask{from == to} << row;
    out.doubts[count] = near & ~word_at_most(reduced, ball.inner);
    out.has_doubts |= out.doubts[count] != 0;
    out.rows |= Mask{out.masks[count] != 0} << row;
    count += Mask{out.masks[count] != 0};
  }
}

void compare_boxes(const Ball<double>& ball, const double* from, size_t count, const double* to, Mask* near,
                   Mask* whole) {
  const size_t upper = ball.gauge.cols * kPanelRows;
  for (size_t i = 0; i < count; ++i) {
    alignas(64) double bounds[kPanelRows];
    bound(ball.gauge, {from + i, from + upper + i, kPanelRows}, {to, to + upper, kPanelRows}, bounds);
    near[i] = word_at_most(bounds, ball.outer);
    whole[i] = 0;
  }
}

constexpr MeasureKernels measure_table() {
  return {from_rows, from_panel, to_box, {near_box, scan, compare_boxes}};
}

}  // namespace

COVEY_DEFINE_KERNELS(MeasureKernels, measure_table);

}  // namespace covey::simd
