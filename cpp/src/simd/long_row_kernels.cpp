#include "simd/long_row_kernels.hpp"

#include "simd/fetcher.hpp"
#include "simd/lanes.hpp"

namespace covey::simd {
namespace {

constexpr size_t kWidth = kLanes<double>;

// Calls `add(column, kept)` for each vector of a row. The last ends where the row does, and `kept` clears the
// lanes that the others have covered.
template <class T, class Add>
COVEY_INLINE void along_row(size_t cols, const Add& add) {
  constexpr size_t width = kLanes<T>;
  const size_t last = cols - width;
  for (size_t j = 0; j < last; j += width) add(j, [](Vec<T> lanes) { return lanes; });
  const auto is_new = lanes_new_in_last<T>(cols);
  add(last, [&](Vec<T> lanes) { return xsimd::select(is_new, lanes, Vec<T>(T{0})); });
}

template <bool Diag>
struct Component {
  Component() = default;
  COVEY_INLINE Component(const Gaussians& gaussians, size_t number, size_t cols)
      : mean(gaussians.means + number * cols),
        scales(gaussians.scales + number * gaussians.scale_stride),
        constant(gaussians.constants + number) {}

  COVEY_INLINE Doubles gap(Doubles values, size_t j) const {
    return Diag ? (values - load(mean + j)) * load(scales + j) : values - load(mean + j);
  }
  template <class Squares>
  COVEY_INLINE Squares score(Squares squares) const {
    return *constant - (Diag ? squares : squares * *scales);
  }

  const double* mean;
  const double* scales;
  const double* constant;
};

template <bool Diag, size_t Count>
COVEY_INLINE void score_rows(const PickedRows<double>& rows, size_t first, const Gaussians& gaussians,
                             size_t from, const ComponentTable& scores, Fetcher& fetcher) {
  const double* row[kWidth];
  Component<Diag> components[Count];
  Doubles sums[Count][kWidth];
  unrolled<kWidth>([&](size_t i) { row[i] = row_at(rows, lesser(first + i, rows.count - 1)); });
  unrolled<Count>([&](size_t c) { components[c] = {gaussians, from + c, rows.cols}; });
  unrolled<Count * kWidth>([&](size_t i) { sums[i / kWidth][i % kWidth] = Doubles(0.0); });
  Fetcher::Lines lines = fetcher.lines(rows.cols / kWidth);
  along_row<double>(rows.cols, [&](size_t j, const auto& kept) {
    lines.fetch_one();
    COVEY_UNROLL
    for (size_t i = 0; i < kWidth; ++i) {
      const Doubles values = load(row[i] + j);
      COVEY_UNROLL
      for (size_t c = 0; c < Count; ++c) {
        const Doubles gap = kept(components[c].gap(values, j));
        sums[c][i] = xsimd::fma(gap, gap, sums[c][i]);
      }
    }
  });
  unrolled<Count>([&](size_t c) {
    components[c].score(sum_each(sums[c])).store_aligned(scores.values + (from + c) * scores.stride + first);
  });
}

template <bool Diag>
void score_all(const PickedRows<double>& given, const Gaussians& given_gaussians, const ComponentTable& table,
               Upcoming upcoming) {
  constexpr size_t kMost = kWidth == 2 ? 3 : 2;
  const PickedRows<double> rows = given;
  const Gaussians gaussians = given_gaussians;
  const ComponentTable scores = table;
  Fetcher fetcher(upcoming, 1);
  for (size_t c = 0; c < scores.components; c += kMost) {
    with_constant<kMost>(scores.components - c, [&](auto count) {
      for (size_t first = 0; first < rows.count; first += kWidth)
        score_rows<Diag, count()>(rows, first, gaussians, c, scores, fetcher);
    });
  }
}

template <bool Diag>
void score_pairs(const PickedRows<double>& rows, const Gaussians& gaussians, const RowsAndComponents& pairs,
                 const ComponentTable& scores) {
  for (size_t first = 0; first < pairs.count; first += kWidth) {
    const double* row[kWidth];
    Component<Diag> components[kWidth];
    Doubles sums[kWidth];
    unrolled<kWidth>([&](size_t i) {
      const size_t pair = lesser(first + i, pairs.count - 1);
      row[i] = row_at(rows, pairs.rows[pair]);
      components[i] = {gaussians, pairs.components[pair], rows.cols};
      sums[i] = Doubles(0.0);
    });
    along_row<double>(rows.cols, [&](size_t j, const auto& kept) {
      COVEY_UNROLL
      for (size_t i = 0; i < kWidth; ++i) {
        const Doubles gap = kept(components[i].gap(load(row[i] + j), j));
        sums[i] = xsimd::fma(gap, gap, sums[i]);
      }
    });
    alignas(64) double squares[kWidth];
    sum_each(sums).store_aligned(squares);
    for (size_t i = 0; i < lesser(kWidth, pairs.count - first); ++i) {
      scores.values[pairs.components[first + i] * scores.stride + pairs.rows[first + i]] =
          components[i].score(squares[i]);
    }
  }
}

template <bool Diag>
void expand(const PickedRows<double>& given, const double* origin, const double* units,
            const FramedRows& given_out) {
  const PickedRows<double> rows = given;
  const FramedRows out = given_out;
  for (size_t i = 0; i < rows.count; ++i) {
    const double* row = row_at(rows, i);
    float* to = out.values + i * out.stride;
    Floats norm(0.0F);
    along_row<float>(rows.cols, [&](size_t j, const auto& kept) {
      alignas(64) float moved[kLanes<float>];  // Compilers turn this loop into a few vector instructions.
      for (size_t lane = 0; lane < kLanes<float>; ++lane)
        moved[lane] = static_cast<float>((row[j + lane] - origin[j + lane]) * units[j + lane]);
      const Floats values = load(moved);
      values.store_unaligned(to + j);
      if constexpr (Diag) (values * values).store_unaligned(to + rows.cols + j);
      norm += kept(values * values);
    });
    out.norms[i] = xsimd::reduce_add(norm);
    if constexpr (!Diag) to[rows.cols] = out.norms[i];
  }
}

std::uint32_t find_least(const float* values, size_t count) {
  Floats least = load(values);
  for (size_t i = kLanes<float>; i < count; i += kLanes<float>) least = xsimd::min(least, load(values + i));
  least = least_in_all_lanes(least);
  Floats places = lane_numbers<float>();
  Floats first(static_cast<float>(count - 1));
  for (size_t i = 0; i < count; i += kLanes<float>, places += static_cast<float>(kLanes<float>))
    first = xsimd::select(load(values + i) == least, xsimd::min(first, places), first);
  return static_cast<std::uint32_t>(least_in_all_lanes(first).get(0));
}

std::uint32_t* list_within(const float* values, size_t count, float limit, std::uint32_t* list) {
  for (size_t i = 0; i < count; i += kLanes<float>) {
    const std::uint64_t is_value = (std::uint64_t{1} << lesser(kLanes<float>, count - i)) - 1;
    list = append_set_lanes<kLanes<float>>(is_value & ~(load(values + i) > limit).mask(), i, list);
  }
  return list;
}

constexpr LongRowKernels long_row_table() {
  return {{score_all<true>, score_pairs<true>, expand<true>},
          {score_all<false>, score_pairs<false>, expand<false>},
          find_least,
          list_within};
}

}  // namespace

COVEY_DEFINE_KERNELS(LongRowKernels, long_row_table);

}  // namespace covey::simd
