#include "simd/pair_kernels.hpp"

#include "simd/norm_lanes.hpp"
#include "simd/screen_lanes.hpp"

namespace covey::simd {
namespace {

template <Norm N, bool Fused = false>
struct AddDifference {
  // With fewer, a panel of long rows cannot leave the second cache in time.
  static constexpr size_t kRows = 4;

  static COVEY_INLINE Doubles add(Doubles total, Doubles points, double value) {
    return accumulate<N, Fused>(total, points - value);
  }
};

struct AddProduct {
  static constexpr size_t kRows = 6;

  static COVEY_INLINE Doubles add(Doubles total, Doubles points, double value) {
    return xsimd::fma(points, Doubles(value), total);
  }
};

template <class Step, size_t Rows>
COVEY_INLINE void reduced_tile(const double* rows, size_t cols, const double* panel, double* out,
                               size_t stride) {
  constexpr size_t kVectors = Rows == 1 ? 4 : kRegisters / 8;
  for (size_t first = 0; first < kPanelRows; first += kVectors * kLanes<double>) {
    Doubles totals[Rows * kVectors];
    COVEY_UNROLL
    for (Doubles& total : totals) total = Doubles(0.0);
    for (size_t j = 0; j < cols; ++j) {
      const double* column = panel + j * kPanelRows + first;
      Doubles points[kVectors];
      unrolled<kVectors>([&](size_t v) { points[v] = load(column + v * kLanes<double>); });
      COVEY_UNROLL
      for (size_t i = 0; i < Rows * kVectors; ++i)
        totals[i] = Step::add(totals[i], points[i % kVectors], rows[i / kVectors * cols + j]);
    }
    COVEY_UNROLL
    for (size_t i = 0; i < Rows * kVectors; ++i) {
      totals[i].store_unaligned(out + i / kVectors * stride + first + i % kVectors * kLanes<double>);
    }
  }
}

template <class Step>
void reduced(const double* rows, size_t count, size_t cols, const double* panel, double* out, size_t stride) {
  constexpr size_t kRows = Step::kRows;
  size_t i = 0;
  for (; i + kRows <= count; i += kRows)
    reduced_tile<Step, kRows>(rows + i * cols, cols, panel, out + i * stride, stride);
  for (; kRows > 4 && i + 4 <= count; i += 4)
    reduced_tile<Step, 4>(rows + i * cols, cols, panel, out + i * stride, stride);
  for (; i < count; ++i) reduced_tile<Step, 1>(rows + i * cols, cols, panel, out + i * stride, stride);
}

constexpr size_t kWidth = kLanes<float>;
constexpr size_t kScreenRows = kRegisters / 4;

template <size_t Rows, size_t Count>
COVEY_INLINE void screen_tile(const FramedRows& rows, size_t first, size_t count, const Panels& panels,
                              size_t panel, float* out, size_t stride) {
  const float* header = panels.values + panel * panel_size(panels.words);
  const float* row[Rows];
  Floats scores[Rows][Count];
  COVEY_UNROLL
  for (size_t r = 0; r < Rows; ++r) {
    const size_t i = lesser(first + r, count - 1);
    row[r] = rows.values + i * rows.stride;
    COVEY_UNROLL
    for (size_t p = 0; p < Count; ++p)
      scores[r][p] = load(header + p * panel_size(panels.words)) + rows.norms[i] * (1 - panels.error);
  }
  multiply_panels<FloatProducts>(row, header, panels.words, scores);
  COVEY_UNROLL
  for (size_t r = 0; r < Rows; ++r) {
    float* to = out + lesser(first + r, count - 1) * stride + panel * kWidth;
    COVEY_UNROLL
    for (size_t p = 0; p < Count; ++p) (scores[r][p] - kScreenUnderflow).store_unaligned(to + p * kWidth);
  }
}

void screen(const FramedRows& given_rows, size_t count, const Panels& given_panels, float* out,
            size_t stride) {
  constexpr size_t kPanels = kWidth == 4 ? 2 : 3;
  const FramedRows rows = given_rows;  // Local copies, which the stores cannot alias.
  const Panels panels = given_panels;
  for (size_t panel = 0; panel < panels.count; panel += kPanels) {
    with_constant<kPanels>(panels.count - panel, [&](auto size) {
      size_t first = 0;
      for (; first + 2 < count; first += kScreenRows) {
        screen_tile<kScreenRows, size()>(rows, first, count, panels, panel, out, stride);
      }
      for (; first < count; ++first) screen_tile<1, size()>(rows, first, count, panels, panel, out, stride);
    });
  }
}

constexpr PairKernels pair_table() {
  return {{reduced<AddDifference<Norm::l2>>, reduced<AddDifference<Norm::l1>>,
           reduced<AddDifference<Norm::linf>>},
          reduced<AddDifference<Norm::l2, true>>,
          reduced<AddProduct>,
          screen};
}

}  // namespace

COVEY_DEFINE_KERNELS(PairKernels, pair_table);

}  // namespace covey::simd
