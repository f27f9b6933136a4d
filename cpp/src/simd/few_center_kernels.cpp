#include "simd/few_center_kernels.hpp"

#include "simd/row_lanes.hpp"

namespace covey::simd {
namespace {

constexpr size_t kTileCenters = kRegisters / 4;
constexpr size_t kHeight = 2 * kLanes<float>;
constexpr std::int32_t kTagBits = 0xFF;

// The least two squared distances of two vectors of rows. Each carries its centre's number in its lowest
// bits.
struct LeastTwo {
  Floats first[2];
  Floats second[2];
};

// `Cols` is 0 for any number of columns.
template <size_t Count, size_t Cols>
COVEY_INLINE void meet_centers(const float* lanes, size_t given_cols, const float* centers, Ints& tag,
                               LeastTwo& least) {
  const size_t cols = Cols != 0 ? Cols : given_cols;
  Floats sums[Count][2];
  const auto add_column = [&](size_t j, bool starts) {
    COVEY_UNROLL
    for (size_t i = 0; i < 2 * Count; ++i) {
      const Floats gap = load(lanes + j * kHeight + i % 2 * kLanes<float>) - centers[i / 2 * cols + j];
      sums[i / 2][i % 2] = starts ? gap * gap : xsimd::fma(gap, gap, sums[i / 2][i % 2]);
    }
  };
  add_column(0, true);
  for (size_t j = 1; j < cols; ++j) add_column(j, false);
  COVEY_UNROLL
  for (size_t c = 0; c < Count; ++c, tag += 1) {
    COVEY_UNROLL
    for (size_t v = 0; v < 2; ++v) {
      const Floats tagged =
          xsimd::bitwise_cast<float>((xsimd::bitwise_cast<std::int32_t>(sums[c][v]) & ~kTagBits) | tag);
      least.second[v] = xsimd::min(least.second[v], xsimd::max(least.first[v], tagged));
      least.first[v] = xsimd::min(least.first[v], tagged);
    }
  }
}

template <size_t Cols>
LeastTwo least_two(const float* lanes, size_t cols, const FewCenters& centers) {
  constexpr size_t kCount = Cols != 0 ? 1 : kTileCenters;
  const Floats far(kLargestScreenNorm);
  LeastTwo least{{far, far}, {far, far}};
  Ints tag(0);
  size_t c = 0;
  for (; c + kCount <= centers.count; c += kCount)
    meet_centers<kCount, Cols>(lanes, cols, centers.values + c * cols, tag, least);
  if (c == centers.count) return least;
  with_constant<greater<size_t>(kCount - 1, 1)>(centers.count - c, [&](auto count) {
    meet_centers<count(), Cols>(lanes, cols, centers.values + c * cols, tag, least);
  });
  return least;
}

// Moves rows that lie across the lanes into the frame, and leaves their squared norms.
template <class T>
COVEY_INLINE void frame_lanes(const T* lanes, size_t cols, const FrameView frame, float* out,
                              Floats (&norms)[2]) {
  norms[0] = norms[1] = Floats(0.0F);
  for (size_t j = 0; j < cols; ++j) {
    const auto origin = static_cast<T>(frame.origin[j]);
    COVEY_UNROLL
    for (size_t v = 0; v < 2; ++v, lanes += kLanes<float>, out += kLanes<float>) {
      alignas(64) float moved[kLanes<float>];  // Compilers turn this loop into a few vector instructions.
      for (size_t lane = 0; lane < kLanes<float>; ++lane)
        moved[lane] = static_cast<float>((lanes[lane] - origin) * static_cast<T>(frame.scale));
      const Floats values = load(moved);
      values.store_aligned(out);
      norms[v] = xsimd::fma(values, values, norms[v]);
    }
  }
}

// Rounding into the frame moves a row or a centre by 2^-24 of its length, and the centre's is at most the
// row's plus their distance.
template <class T>
size_t nearest_with_bounds(const PickedRows<T>& given, const FewCenters& given_centers, T* scratch,
                           float* framed, const BoundedLabels& given_out) {
  const PickedRows<T> rows = given;
  const FewCenters centers = given_centers;
  const BoundedLabels out = given_out;
  const float error = static_cast<float>(2 * kTagBits + rows.cols) * 0x1p-24F;
  const auto search = rows.cols == 1   ? least_two<1>
                      : rows.cols == 2 ? least_two<2>
                      : rows.cols == 3 ? least_two<3>
                      : rows.cols == 4 ? least_two<4>
                                       : least_two<0>;
  std::uint32_t* end = out.close_calls;
  for (size_t first = 0; first < rows.count; first += kHeight) {
    spread<kHeight>(rows, first, scratch);
    fetch_rows(rows, first + kHeight, kHeight);
    Floats norms[2];
    frame_lanes(scratch, rows.cols, centers.frame, framed, norms);
    const LeastTwo least = search(framed, rows.cols, centers);
    for (size_t v = 0, i = first; v < 2 && i < rows.count; ++v, i += kLanes<float>) {
      const auto trusted = norms[v] < kLargestScreenNorm / 16;  // false for NaN
      // The slack is added before the root is taken: (d + s)² <= (1 + e) d² + (1 + 1/e) s², with e = 2^-14.
      const Floats slack =
          norms[v] * 0x1.1p-31F + (centers.slack * centers.slack * 0x1.1p15F + kScreenUnderflow);
      const Floats upper = xsimd::select(
          trusted, xsimd::sqrt(xsimd::fma(least.first[v], Floats(1 + 0x1p-14F + 2 * error), slack)),
          Floats(kInfinity<float>));
      const Floats lower = xsimd::sqrt(
          xsimd::max(xsimd::fms(least.second[v], Floats(1 - 0x1p-14F - 2 * error), slack), Floats(0.0F)));
      (xsimd::bitwise_cast<std::int32_t>(least.first[v]) & kTagBits).store_unaligned(out.labels + i);
      upper.store_unaligned(out.upper + i);
      lower.store_unaligned(out.lower_others + i);
      const std::uint64_t is_row = (std::uint64_t{1} << lesser(kLanes<float>, rows.count - i)) - 1;
      const std::uint64_t is_close = is_row & ~(upper < lower).mask();
      if (is_close != 0) end = append_set_lanes<kLanes<float>>(is_close, i, end);
    }
  }
  return static_cast<size_t>(end - out.close_calls);
}

template <class T>
constexpr FewCenterKernels<T> few_center_table() {
  return {nearest_with_bounds<T>};
}

}  // namespace

COVEY_DEFINE_KERNELS(FewCenterKernels<float>, few_center_table<float>);
COVEY_DEFINE_KERNELS(FewCenterKernels<double>, few_center_table<double>);

}  // namespace covey::simd
