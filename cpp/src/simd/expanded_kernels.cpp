#include "simd/expanded_kernels.hpp"

#include "simd/screen_lanes.hpp"

namespace covey::simd {
namespace {

constexpr size_t kRows = kRegisters / 4;

template <bool Scaled, class T>
bool pack_rows(const PickedRows<T> rows, const T* origin, T limit, T* panel) {
  constexpr size_t width = kLanes<T>;
  bool in_range = true;
  for (size_t first = 0; first < rows.count; first += width, panel += (rows.cols + 1) * width) {
    const T* row[width];
    double scale[width];
    unrolled<width>([&](size_t i) {
      row[i] = row_at(rows, lesser(first + i, rows.count - 1));
      scale[i] = scale_at(rows, lesser(first + i, rows.count - 1));
    });
    Vec<T> norms(T{0});
    for (size_t next = 0; next < rows.cols; next += width) {
      const size_t j = lesser(next, rows.cols - width);  // the last square overlaps the one before
      Vec<T> square[width];
      unrolled<width>([&](size_t i) {
        prefetch(row[i] + lesser(j + 256 / sizeof(T), rows.cols - 1));
        if constexpr (Scaled) {
          alignas(64) T moved[width];  // Compilers turn this loop into a few vector instructions.
          for (size_t lane = 0; lane < width; ++lane)
            moved[lane] = static_cast<T>(row[i][j + lane] * scale[i] - origin[j + lane]);
          square[i] = load(moved);
        } else {
          square[i] = load(row[i] + j) - load(origin + j);
        }
      });
      transpose(square);
      Vec<T> part(T{0});
      unrolled<width>([&](size_t i) {
        square[i].store_aligned(panel + (1 + j + i) * width);
        if (j + i >= next) part = xsimd::fma(square[i], square[i], part);
      });
      norms += part;
    }
    norms.store_aligned(panel);
    in_range = in_range && xsimd::all(norms < limit);
  }
  return in_range;
}

template <class T>
bool pack(const PickedRows<T>& rows, const T* origin, T limit, T* panels) {
  return (rows.scales != nullptr ? pack_rows<true, T> : pack_rows<false, T>)(rows, origin, limit, panels);
}

struct Doubts {
  std::uint32_t* lefts;
  std::int32_t* rights;
  size_t count;
};

// Writes the results for left row `i` and the vector of right rows from `j` on.
template <class T>
COVEY_INLINE void finish(const Expansion<T>& job, size_t i, size_t j, Vec<T> norms, Vec<T> dots,
                         Doubts& doubts) {
  const size_t count = lesser(kLanes<T>, job.right_end - j);
  const Vec<T> square = norms - (dots + dots);
  std::uint64_t mask = (square < xsimd::fma(norms, Vec<T>(job.least_share), Vec<T>(job.floor))).mask();
  for (mask &= (std::uint64_t{1} << count) - 1; mask != 0; mask &= mask - 1) {
    doubts.lefts[doubts.count] = static_cast<std::uint32_t>(i - job.left_begin);
    doubts.rights[doubts.count] = static_cast<std::int32_t>(j + lowest_bit(mask) - job.right_begin);
    doubts.count += static_cast<size_t>(!job.only_later || j + lowest_bit(mask) > i);
  }
  const Vec<T> result = job.wanted == Wanted::root ? xsimd::sqrt(xsimd::abs(square))
                                                   : square * T(job.wanted == Wanted::square ? 1 : 0.5);
  T* out = job.out + (i - job.left_begin) * job.stride + (j - job.right_begin);
  if (count == kLanes<T>) return result.store_unaligned(out);
  alignas(64) T lanes[kLanes<T>];
  result.store_aligned(lanes);
  for (size_t lane = 0; lane + 1 < kLanes<T>; ++lane) {
    if (lane < count) out[lane] = lanes[lane];
  }
}

template <size_t Panels, class T>
COVEY_INLINE void multiply_tile(const Expansion<T>& job, size_t top, size_t first, Doubts& doubts) {
  constexpr size_t width = kLanes<T>;
  const size_t size = (job.cols + 1) * width;
  const T* right = job.right + first / width * size;
  const T* left[kRows];
  unrolled<kRows>([&](size_t r) {
    const size_t i = lesser(top + r, job.left_end - 1);
    left[r] = job.left + i / width * size + i % width;
  });
  Vec<T> sums[kRows][Panels];
  unrolled<kRows * Panels>([&](size_t at) { sums[at / Panels][at % Panels] = Vec<T>(T{0}); });
  size_t at = width;
  do {
    Vec<T> points[Panels];
    unrolled<Panels>([&](size_t p) { points[p] = load(right + p * size + at); });
    COVEY_UNROLL
    for (size_t r = 0; r < kRows; ++r) {
      const Vec<T> value(left[r][at]);
      unrolled<Panels>([&](size_t p) { sums[r][p] = xsimd::fma(value, points[p], sums[r][p]); });
    }
  } while ((at += width) < size);
  Vec<T> dots[kRows][Panels];  // A copy that loops may index, which leaves the sums in registers.
  unrolled<kRows * Panels>([&](size_t i) { dots[i / Panels][i % Panels] = sums[i / Panels][i % Panels]; });
  for (size_t r = 0; r < lesser(kRows, job.left_end - top); ++r) {
    COVEY_UNROLL
    for (size_t p = 0; p < Panels; ++p)
      finish(job, top + r, first + p * width, load(right + p * size) + *left[r], dots[r][p], doubts);
  }
}

template <class T>
size_t multiply(const Expansion<T>& given, std::uint32_t* lefts, std::int32_t* rights) {
  constexpr size_t width = kLanes<T>;
  constexpr size_t kMost = kLanes<float> == 4 ? 2 : 3;
  const Expansion<T> job = given;
  Doubts doubts{lefts, rights, 0};
  for (size_t first = job.right_begin; first < job.right_end;) {
    const size_t panels = tile_panels((job.right_end - first + width - 1) / width, kMost);
    const size_t end = first + panels * width;
    const size_t bottom = job.only_later ? lesser(job.left_end, end - 1) : job.left_end;
    with_constant<kMost>(panels, [&](auto count) {
      for (size_t top = job.left_begin; top < bottom; top += kRows)
        multiply_tile<count()>(job, top, first, doubts);
    });
    first = end;
  }
  return doubts.count;
}

template <class T>
constexpr ExpandedKernels<T> expanded_table() {
  return {kLanes<T>, pack<T>, multiply<T>};
}

}  // namespace

COVEY_DEFINE_KERNELS(ExpandedKernels<float>, expanded_table<float>);
COVEY_DEFINE_KERNELS(ExpandedKernels<double>, expanded_table<double>);

}  // namespace covey::simd
