// The formula of each measure, across the lanes. Like lanes.hpp, only for kernel files.
//
// A formula takes in one column of two points at a time, and then gives their reduced distance. Given
// intervals instead of values, it gives a lower bound for any two points in those boxes: that is all that a
// tree needs, so a measure does not have to obey the triangle inequality.
#pragma once

#include "simd/gauge.hpp"
#include "simd/norm_lanes.hpp"

namespace covey::simd {
namespace {

struct Interval {
  Doubles low;
  Doubles high;
};

struct Values {
  Doubles a;
  Doubles b;
};

COVEY_INLINE Doubles low(Doubles value) { return value; }
COVEY_INLINE Doubles high(Doubles value) { return value; }
COVEY_INLINE Doubles low(const Interval& values) { return values.low; }
COVEY_INLINE Doubles high(const Interval& values) { return values.high; }

COVEY_INLINE Values nearest(Doubles a, Doubles b) { return {a, b}; }
COVEY_INLINE Values nearest(const Interval& a, const Interval& b) {
  const Doubles in_a = xsimd::min(xsimd::max(b.low, a.low), a.high);
  return {in_a, xsimd::min(xsimd::max(in_a, b.low), b.high)};
}

template <class V>
COVEY_INLINE Doubles gap(const V& a, const V& b) {
  const Values values = nearest(a, b);
  return values.a - values.b;
}

/// Zero over zero is zero.
COVEY_INLINE Doubles share(Doubles part, Doubles whole) {
  return part / xsimd::select(part == Doubles(0.0), Doubles(1.0), whole);
}

/// The base of a formula, whose V is `Doubles` or `Interval`. One that scans sees every column twice.
struct Sum {
  static constexpr bool kScans = false;
  Doubles total{0.0};
};

template <Norm N, class V>
struct NormSum : Sum {
  COVEY_INLINE void add(const V& a, const V& b, const Gauge&) {
    total = accumulate<N, false>(total, gap(a, b));
  }
  COVEY_INLINE Doubles result(const Gauge&) const { return total; }
};

template <class V>
using Squares = NormSum<Norm::l2, V>;
template <class V>
using Magnitudes = NormSum<Norm::l1, V>;
template <class V>
using Greatest = NormSum<Norm::linf, V>;

/// For a base of 0 or more.
Doubles real_power(Doubles base, double p) {
  const auto is_zero = base == Doubles(0.0);
  return xsimd::select(is_zero, base, xsimd::exp(p * xsimd::log(xsimd::select(is_zero, Doubles(1.0), base))));
}

/// It sums powers of shares of the greatest magnitude, which neither overflow nor all underflow.
template <class V>
struct Powers : Sum {
  static constexpr bool kScans = true;
  Doubles greatest{0.0};

  COVEY_INLINE void scan(const V& a, const V& b) { greatest = xsimd::max(greatest, xsimd::abs(gap(a, b))); }
  COVEY_INLINE void add(const V& a, const V& b, const Gauge& gauge) {
    const Doubles base = share(xsimd::abs(gap(a, b)), greatest);
    const int whole = gauge.p <= 8 ? static_cast<int>(gauge.p) : 0;
    Doubles power = whole == gauge.p ? base : real_power(base, gauge.p);
    for (int i = 1; whole == gauge.p && i < whole; ++i) power *= base;
    total += power;
  }
  COVEY_INLINE Doubles result(const Gauge& gauge) const { return greatest * real_power(total, 1 / gauge.p); }
};

template <class V>
struct Canberra : Sum {
  COVEY_INLINE void add(const V& a, const V& b, const Gauge&) {
    const Values values = nearest(a, b);
    total += share(xsimd::abs(values.a - values.b), xsimd::abs(values.a) + xsimd::abs(values.b));
  }
  COVEY_INLINE Doubles result(const Gauge&) const { return total; }
};

template <class V>
struct BrayCurtis : Sum {
  Doubles sums{0.0};

  COVEY_INLINE void add(const V& a, const V& b, const Gauge&) {
    total += xsimd::abs(gap(a, b));
    if constexpr (std::is_same_v<V, Interval>) {
      sums += xsimd::max(a.high + b.high, -(a.low + b.low));
    } else {
      sums += xsimd::abs(a + b);
    }
  }
  COVEY_INLINE Doubles result(const Gauge&) const { return share(total, sums); }
};

/// Most instruction sets hold a condition in just that form.
template <class Condition>
COVEY_INLINE Vec<std::int64_t> minus_one_where(Condition condition) {
  using Counts = Vec<std::int64_t>;
  if constexpr (sizeof condition.data == sizeof(Counts)) {
    return xsimd::bit_cast<Counts::register_type>(condition.data);
  } else {
    return xsimd::select(xsimd::batch_bool_cast<std::int64_t>(condition), Counts(-1), Counts(0));
  }
}

template <class V>
struct Hamming {
  static constexpr bool kScans = false;
  Vec<std::int64_t> differing{0};

  COVEY_INLINE void add(const V& a, const V& b, const Gauge&) {
    const Values values = nearest(a, b);
    differing -= minus_one_where(values.a != values.b);
  }
  COVEY_INLINE Doubles result(const Gauge& gauge) const {
    const Doubles unit(0x1p52);  // whose lowest bit is worth 1
    return ((unit | xsimd::bitwise_cast<double>(differing)) - unit) / static_cast<double>(gauge.cols);
  }
};

/// For values only: a box cannot hold a missing one. Rows with no column in common get NaN.
template <class V>
struct NanEuclidean : Sum {
  Doubles present{0.0};

  COVEY_INLINE void add(const V& a, const V& b, const Gauge&) {
    const Doubles difference = gap(a, b);
    const auto is_present = difference == difference;  // NOLINT(misc-redundant-expression)
    total = xsimd::select(is_present, total + difference * difference, total);
    present = xsimd::select(is_present, present + 1.0, present);
  }
  COVEY_INLINE Doubles result(const Gauge& gauge) const {
    return xsimd::sqrt(total / present * static_cast<double>(gauge.cols));
  }
};

/// Each boolean measure falls as two rows agree on more columns. Where SciPy gives NaN, so does this.
template <class V>
struct Agreements : Sum {
  Doubles both{0.0};
  Doubles only_a{0.0};
  Doubles only_b{0.0};

  COVEY_INLINE void add(const V& a, const V& b, const Gauge&) {
    both = xsimd::fma(high(a), high(b), both);
    only_a = xsimd::fma(low(a), 1.0 - high(b), only_a);
    only_b = xsimd::fma(1.0 - high(a), low(b), only_b);
  }
  COVEY_INLINE Doubles result(const Gauge& gauge) const {
    constexpr bool kIsBound = std::is_same_v<V, Interval>;
    const Doubles cols(static_cast<double>(gauge.cols));
    const Doubles differing = only_a + only_b;
    const auto over = [&](Doubles part, Doubles rest) {  // With nothing in common, it is 1 or NaN.
      return kIsBound ? xsimd::select(both == Doubles(0.0), Doubles(1.0), part / (part + rest))
                      : part / (part + rest);
    };
    switch (gauge.measure) {
      case Measure::jaccard:
        return share(differing, differing + both);
      case Measure::dice:
        return over(differing, both + both);
      case Measure::sokalsneath:
        return over(differing + differing, both);
      case Measure::rogerstanimoto:
        return (differing + differing) / (cols + differing);
      case Measure::russellrao:
        return (cols - both) / cols;
      default:
        break;
    }
    const Doubles neither = kIsBound ? cols - differing : cols - differing - both;
    return share(2.0 * only_a * only_b, both * neither + only_a * only_b);
  }
};

}  // namespace
}  // namespace covey::simd
