// The vector types and helpers of kernel files. Only a `*_kernels.cpp` may include this.
//
// Such a file is compiled once per instruction set. If it used an inline function that other files use too
// (std::sort, std::vector, MatrixView::row), the linker could keep its AVX copy for everyone, and the
// baseline path would die on an older processor. So a kernel file takes raw pointers and plain structs, keeps
// every helper in an unnamed namespace, uses no standard containers or algorithms, and exports only its
// table.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>
#include <xsimd/xsimd.hpp>

#include "simd/dispatch.hpp"
#include "simd/picked_rows.hpp"

/// Exports the table that `make()`, a constexpr function in the file's unnamed namespace, returns.
#define COVEY_DEFINE_KERNELS(Table, make)              \
  template <>                                          \
  const Table& table_at<Table, Level::COVEY_LEVEL>() { \
    static constexpr Table table = make();             \
    return table;                                      \
  }                                                    \
  static_assert(true)

#ifdef _MSC_VER
#include <intrin.h>
#endif
#if defined(_MSC_VER) && !defined(__clang__)
#define COVEY_INLINE __forceinline
#define COVEY_UNROLL
#else
#define COVEY_INLINE inline __attribute__((always_inline))
/// Unrolls the next loop, of constant length, early enough for an array of vectors to live in registers.
#define COVEY_UNROLL _Pragma("GCC unroll 40")
#endif

#if XSIMD_WITH_NEON64
// xsimd takes these two from 32-bit Arm, where they are estimates: a few roundings off, and NaN at infinity.
// The error bounds count on one rounding.
namespace xsimd::kernel {

template <>
inline batch<float> sqrt<default_arch>(const batch<float>& values, requires_arch<neon>) noexcept {
  return vsqrtq_f32(values);
}

template <>
inline batch<float> div<default_arch>(const batch<float>& a, const batch<float>& b,
                                      requires_arch<neon>) noexcept {
  return vdivq_f32(a, b);
}

}  // namespace xsimd::kernel
#endif

namespace covey::simd {
namespace {

using std::size_t;

template <class T>
using Vec = xsimd::batch<T>;
using Floats = Vec<float>;
using Doubles = Vec<double>;
using Ints = Vec<std::int32_t>;

template <class T>
constexpr size_t kLanes = Vec<T>::size;

template <class T>
constexpr T kInfinity = std::numeric_limits<T>::infinity();

/// Vector registers, which bound the size of a tile.
#ifdef COVEY_X86_64
[[maybe_unused]] constexpr size_t kRegisters = kLanes<float> == 16 ? 32 : 16;
#else
[[maybe_unused]] constexpr size_t kRegisters = 32;
#endif

template <class T>
constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
constexpr T greater(T a, T b) {
  return a < b ? b : a;
}

template <class T>
COVEY_INLINE Vec<T> load(const T* values) {
  return Vec<T>::load_unaligned(values);
}

/// Loads one vector of T from float or double values.
template <class T, class From>
COVEY_INLINE Vec<T> load_as(const From* values) {
  if constexpr (std::is_same_v<T, From>) {
    return load(values);
  } else {
    alignas(64) T converted[kLanes<T>];  // Compilers turn this into one conversion instruction.
    for (size_t lane = 0; lane < kLanes<T>; ++lane) converted[lane] = static_cast<T>(values[lane]);
    return load(converted);
  }
}

/// Stores one vector as values of another type.
template <class T, class To>
COVEY_INLINE void store_as(Vec<T> vector, To* out) {
  alignas(64) T values[kLanes<T>];
  vector.store_aligned(values);
  for (size_t lane = 0; lane < kLanes<T>; ++lane) out[lane] = static_cast<To>(values[lane]);
}

/// 0, 1, 2 and so on across the lanes.
template <class T>
COVEY_INLINE Vec<T> lane_numbers() {
  static constexpr T numbers[kMaxLanes] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load(numbers);
}

/// For a row whose last vector ends where it does: the lanes of that vector that the others leave out.
template <class T>
COVEY_INLINE xsimd::batch_bool<T> lanes_new_in_last(size_t cols) {
  return lane_numbers<T>() >= static_cast<T>((kLanes<T> - cols % kLanes<T>) % kLanes<T>);
}

/// The position of the lowest set bit of a mask that is not zero.
COVEY_INLINE unsigned lowest_bit(std::uint64_t mask) {
#ifdef _MSC_VER
  unsigned long position = 0;
  _BitScanForward64(&position, mask);
  return position;
#else
  return static_cast<unsigned>(__builtin_ctzll(mask));
#endif
}

COVEY_INLINE void prefetch([[maybe_unused]] const void* address) {
#if defined(__GNUC__) || defined(__clang__)
  __builtin_prefetch(address);
#elif defined(COVEY_X86_64)
  _mm_prefetch(static_cast<const char*>(address), _MM_HINT_T0);
#endif
}

template <class T>
COVEY_INLINE const T* row_at(const PickedRows<T>& rows, size_t i) {
  return rows.data + static_cast<std::ptrdiff_t>(rows.picks != nullptr ? rows.picks[i] : i) * rows.stride;
}

template <class T>
COVEY_INLINE double scale_at(const PickedRows<T>& rows, size_t i) {
  return rows.scales == nullptr ? 1 : rows.scales[rows.picks != nullptr ? rows.picks[i] : i];
}

/// Starts fetching the row that comes a few after row `i`: the processor cannot guess scattered picks.
template <class T>
COVEY_INLINE void prefetch_ahead(const PickedRows<T>& rows, size_t i) {
  constexpr size_t kAhead = 12;
  constexpr size_t kLine = 64 / sizeof(T);
  if (rows.picks == nullptr || i + kAhead >= rows.count) return;
  const T* row = row_at(rows, i + kAhead);
  for (size_t j = 0; j < lesser(rows.cols, 8 * kLine); j += kLine) prefetch(row + j);
  prefetch(row + rows.cols - 1);
}

struct BitPositions {
  std::uint32_t of[256][8];
  std::uint8_t count[256];
};

constexpr BitPositions list_bit_positions() {
  BitPositions table{};
  for (unsigned byte = 0; byte < 256; ++byte) {
    for (unsigned bit = 0; bit < 8; ++bit) {
      if ((byte >> bit & 1U) != 0) table.of[byte][table.count[byte]++] = bit;
    }
  }
  return table;
}

/// Appends `first + lane` for each of the `Lanes` low bits of `mask` that is set, without a branch, and
/// returns the new end. It may write 8 values past that end.
template <size_t Lanes>
COVEY_INLINE std::uint32_t* append_set_lanes(std::uint64_t mask, size_t first,
                                             std::uint32_t* __restrict out) {
  static constexpr BitPositions table = list_bit_positions();
  // The counts are read first: a processor may hold a load back until it knows where earlier stores go.
  size_t starts[(Lanes + 7) / 8 + 1] = {};
  for (size_t lane = 0; lane < Lanes; lane += 8)
    starts[lane / 8 + 1] = starts[lane / 8] + table.count[mask >> lane & 0xFF];
  for (size_t lane = 0; lane < Lanes; lane += 8) {
    const std::uint32_t* positions = table.of[mask >> lane & 0xFF];
    for (size_t i = 0; i < 8; ++i)
      out[starts[lane / 8] + i] = positions[i] + static_cast<std::uint32_t>(first + lane);
  }
  return out + starts[(Lanes + 7) / 8];
}

/// Calls `body` with `count`, from 1 to `Most`, as a compile-time constant: how a loop's tail gets a tile.
template <size_t Most, class Body>
COVEY_INLINE void with_constant(size_t count, const Body& body) {
  if constexpr (Most > 1) {
    if (count < Most) return with_constant<Most - 1>(count, body);
  }
  body(std::integral_constant<size_t, Most>{});
}

/// Calls `body` for 0 to Count − 1, unrolled, so that arrays indexed by it live in registers.
template <size_t Count, class Body>
COVEY_INLINE void unrolled(const Body& body) {
  COVEY_UNROLL
  for (size_t i = 0; i < Count; ++i) body(i);
}

// Where lane `lane` of an interleave comes from, counting through the first vector and on into the second.
constexpr size_t interleave_source(size_t lane, size_t run, size_t side, size_t lanes) {
  return (lane & ~run) + side * run + ((lane & run) != 0 ? lanes : 0);
}

// Not xsimd::shuffle: version 14.1 mistakes the pattern 0, n, 2, n + 2 for a zip, and returns wrong lanes.
template <size_t Run, size_t Side, class T, size_t... Lane>
COVEY_INLINE Vec<T> interleave_lanes(Vec<T> a, Vec<T> b, std::index_sequence<Lane...>) {
#if defined(__clang__) || __GNUC__ >= 12
  using Native __attribute__((vector_size(sizeof a))) = T;
  return xsimd::bit_cast<typename Vec<T>::register_type>(
      __builtin_shufflevector(xsimd::bit_cast<Native>(a.data), xsimd::bit_cast<Native>(b.data),
                              interleave_source(Lane, Run, Side, kLanes<T>)...));
#elif defined(__GNUC__)
  using Native __attribute__((vector_size(sizeof a))) = T;
  using Sources = decltype(Native{} < Native{});
  return xsimd::bit_cast<typename Vec<T>::register_type>(
      __builtin_shuffle(xsimd::bit_cast<Native>(a.data), xsimd::bit_cast<Native>(b.data),
                        Sources{interleave_source(Lane, Run, Side, kLanes<T>)...}));
#else
  T both[2 * kLanes<T>];
  a.store_unaligned(both);
  b.store_unaligned(both + kLanes<T>);
  return Vec<T>(both[interleave_source(Lane, Run, Side, kLanes<T>)]...);
#endif
}

/// Alternate runs of `Run` lanes from `a` and `b`: their even runs for Side 0, their odd runs for Side 1.
template <size_t Run, size_t Side, class T>
COVEY_INLINE Vec<T> interleave(Vec<T> a, Vec<T> b) {
  return interleave_lanes<Run, Side>(a, b, std::make_index_sequence<kLanes<T>>{});
}

/// Lane i of the result is the sum of the lanes of `rows[i]`, for a square of vectors. It overwrites `rows`,
/// and costs about as much as three separate horizontal sums.
template <class T, size_t Run = kLanes<T> / 2>
COVEY_INLINE Vec<T> sum_each(Vec<T>* rows) {
  COVEY_UNROLL
  for (size_t i = 0; i < Run; ++i) {
    rows[i] = interleave<Run, 0>(rows[i], rows[i + Run]) + interleave<Run, 1>(rows[i], rows[i + Run]);
  }
  if constexpr (Run == 1) {
    return rows[0];
  } else {
    return sum_each<T, Run / 2>(rows);
  }
}

/// The least of the lanes, in every lane, with half the latency of xsimd::reduce_min.
template <class T, size_t Run = kLanes<T> / 2>
COVEY_INLINE Vec<T> least_in_all_lanes(Vec<T> values) {
  values = xsimd::min(interleave<Run, 0>(values, values), interleave<Run, 1>(values, values));
  if constexpr (Run == 1) {
    return values;
  } else {
    return least_in_all_lanes<T, Run / 2>(values);
  }
}

/// Transposes a square of vectors.
template <class T, size_t Run = kLanes<T> / 2>
COVEY_INLINE void transpose(Vec<T>* rows) {
  COVEY_UNROLL
  for (size_t i = 0; i < kLanes<T>; ++i) {
    if ((i & Run) != 0) continue;
    const Vec<T> even = interleave<Run, 0>(rows[i], rows[i + Run]);
    rows[i + Run] = interleave<Run, 1>(rows[i], rows[i + Run]);
    rows[i] = even;
  }
  if constexpr (Run > 1) transpose<T, Run / 2>(rows);
}

}  // namespace
}  // namespace covey::simd
