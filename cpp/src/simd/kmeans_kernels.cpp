#include "simd/kmeans_kernels.hpp"

#include "simd/screen_lanes.hpp"

namespace covey::simd {
namespace {

constexpr size_t kWidth = kLanes<float>;

template <class T>
void add_moments(const PickedRows<T>& rows, const double* weights, const double* origin, double* sums,
                 double* squares) {
  constexpr size_t kBand = 16;  // rows whose cache lines stay hot while the columns go by
  const size_t whole = rows.cols / kLanes<double> * kLanes<double>;
  for (size_t first = 0; first < rows.count; first += kBand) {
    const size_t last = lesser(rows.count, first + kBand);
    const T* next_band = row_at(rows, lesser(last, rows.count - 1));
    const auto add_column = [&](size_t j, auto& sum, auto& square, const auto& read) {
      for (size_t i = first; i < last; ++i) {
        const auto value = read(row_at(rows, i) + j) * scale_at(rows, i) - read(origin + j);
        const auto weighted = weights != nullptr ? value * weights[i] : value;
        sum += weighted;
        square += weighted * value;
      }
    };
    for (size_t j = 0; j < whole; j += kLanes<double>) {
      // The walk down the columns defeats the processor's own prefetching, so the next band is fetched in
      // order.
      for (size_t at = j * kBand; at < (j + kLanes<double>)*kBand; at += 64 / sizeof(T))
        prefetch(next_band + at);
      Doubles sum = load(sums + j);
      Doubles square = load(squares + j);
      add_column(j, sum, square, [](const auto* at) { return load_as<double>(at); });
      sum.store_unaligned(sums + j);
      square.store_unaligned(squares + j);
    }
    for (size_t j = whole; j < rows.cols; ++j) {
      double sum = 0;
      double square = 0;
      add_column(j, sum, square, [](const auto* at) { return static_cast<double>(*at); });
      sums[j] += sum;
      squares[j] += square;
    }
  }
}

// Returns the 1-norm of what it added, when `Measure` is set.
template <bool Measure, class T>
COVEY_INLINE double add_row(const T* row, const T* ahead, double scale, double weight, const double* origin,
                            size_t cols, double* sums) {
  constexpr size_t width = kLanes<double>;
  const size_t whole = cols / width * width;
  Doubles masses(0.0);
  for (size_t j = 0; j < whole; j += width) {
    if (!Measure) prefetch(ahead + j);
    const Doubles value = (load_as<double>(row + j) * scale - load(origin + j)) * weight;
    (load(sums + j) + value).store_unaligned(sums + j);
    masses += xsimd::abs(value);
  }
  double mass = Measure && whole > 0 ? xsimd::reduce_add(masses) : 0;
  for (size_t j = 0; j < cols % width; ++j) {
    const double value = (row[whole + j] * scale - origin[whole + j]) * weight;
    sums[whole + j] += value;
    mass += greater(value, -value);
  }
  sums[cols + kWeight] += weight;
  return mass;
}

template <class T>
void move_rows(const PickedRows<T>& given, const std::int32_t* from, const std::int32_t* to,
               const double* weights, const double* origin, double* totals) {
  const PickedRows<T> rows = given;
  const size_t cols = rows.cols;
  for (size_t i = 0; i < rows.count; ++i) {
    const T* row = row_at(rows, i);
    const T* ahead = row_at(rows, lesser(i + 2, rows.count - 1));
    const double weight = weights != nullptr ? weights[rows.picks[i]] : 1;
    double* joined = totals + to[i] * (cols + kTallies);
    add_row<false>(row, ahead, scale_at(rows, i), weight, origin, cols, joined);
    joined[cols + kRows] += 1;
    if (from[i] < 0) continue;
    double* left = totals + from[i] * (cols + kTallies);
    const double mass = add_row<true>(row, ahead, scale_at(rows, i), -weight, origin, cols, left);
    left[cols + kRows] -= 1;
    left[cols + kDepartedWeight] += weight;
    left[cols + kDepartedMass] += mass;
  }
}

template <size_t Count, class T>
void dots_with_some(const PickedRows<T> rows, const PickedRows<T> others, size_t first, T* out,
                    size_t out_stride) {
  constexpr size_t width = kLanes<T>;
  const size_t last = rows.cols - width;
  const auto is_new = lanes_new_in_last<T>(rows.cols);
  const T* other[Count];
  for (size_t c = 0; c < Count; ++c) other[c] = row_at(others, first + c);
  for (size_t i = 0; i < rows.count; ++i) {
    const T* row = row_at(rows, i);
    const T* ahead = row_at(rows, lesser(i + 4, rows.count - 1));
    Vec<T> sums[width];
    const Vec<T> tail = xsimd::select(is_new, load(row + last), Vec<T>(T{0}));
    COVEY_UNROLL
    for (size_t c = 0; c < width; ++c) sums[c] = c < Count ? tail * load(other[c] + last) : Vec<T>(T{0});
    prefetch(ahead + last);
    for (size_t j = 0; j < last; j += width) {
      prefetch(ahead + j);
      const Vec<T> values = load(row + j);
      COVEY_UNROLL
      for (size_t c = 0; c < Count; ++c) sums[c] = xsimd::fma(values, load(other[c] + j), sums[c]);
    }
    sum_each(sums).store_unaligned(out + i * out_stride + first);
  }
}

template <class T>
void dots(const PickedRows<T>& rows, const PickedRows<T>& others, T* out, size_t out_stride) {
  for (size_t first = 0; first < others.count; first += kLanes<T>) {
    with_constant<kLanes<T>>(others.count - first, [&](auto count) {
      dots_with_some<count()>(rows, others, first, out, out_stride);
    });
  }
}

size_t widen_bounds(size_t count, const std::int32_t* labels, const float* center_drifts,
                    const GroupDrift* group_drifts, size_t groups, float* upper, float* lower,
                    size_t lower_stride, std::uint32_t* doubtful) {
  constexpr float kRounding = 0x1p-22F;
  std::uint32_t* end = doubtful;
  for (size_t i = 0; i < count; i += kWidth) {
    const Ints label = load(labels + i);
    const Floats most = (load(upper + i) + Floats::gather(center_drifts, label)) * (1 + kRounding);
    most.store_unaligned(upper + i);
    Floats least(kInfinity<float>);
    for (size_t g = 0; g < groups; ++g) {
      const GroupDrift& drift = group_drifts[g];
      // A lower bound leaves out the row's own centre, so that centre's move does not count.
      const auto own = xsimd::batch_bool_cast<float>(label == Ints(drift.farthest_mover));
      float* at = lower + g * lower_stride + i;
      const Floats bound =
          (load(at) - xsimd::select(own, Floats(drift.second), Floats(drift.largest))) * (1 - kRounding);
      bound.store_unaligned(at);
      least = xsimd::min(least, bound);
    }
    const std::uint64_t in_range = (std::uint64_t{1} << lesser(kWidth, count - i)) - 1;
    end = append_set_lanes<kWidth>(~(most < least).mask() & in_range, i, end);
  }
  return static_cast<size_t>(end - doubtful);
}

size_t list_due(const double* due, size_t count, double now, std::uint32_t* rows) {
  std::uint32_t* end = rows;
  for (size_t i = 0; i < count; i += 8) {
    std::uint64_t mask = 0;
    for (size_t lane = 0; lane < 8; lane += kLanes<double>)
      mask |= (load(due + i + lane) <= now).mask() << lane;
    end = append_set_lanes<8>(mask & ((1U << lesser<size_t>(8, count - i)) - 1), i, end);
  }
  return static_cast<size_t>(end - rows);
}

template <class T>
size_t label_leaf(const T* panel, size_t cols, const double* centers, const std::int32_t* candidates,
                  size_t count, const std::int32_t* labels, std::int32_t* found, std::uint32_t* lanes) {
  constexpr size_t kVectors = 4;
  constexpr size_t width = kLanes<double>;
  alignas(64) double nearest[kLabelledLeafRows];
  for (size_t first = 0; first < kLabelledLeafRows; first += kVectors * width) {
    Doubles least[kVectors];
    Doubles label[kVectors];
    COVEY_UNROLL
    for (size_t v = 0; v < kVectors; ++v) {
      least[v] = Doubles(kInfinity<double>);
      label[v] = Doubles(candidates[0]);
    }
    for (size_t c = 0; c < count && count > 1; ++c) {
      const double* center = centers + candidates[c] * cols;
      Doubles sums[kVectors] = {0.0, 0.0, 0.0, 0.0};
      for (size_t j = 0; j < cols; ++j) {
        COVEY_UNROLL
        for (size_t v = 0; v < kVectors; ++v) {
          const Doubles difference =
              load_as<double>(panel + j * kLabelledLeafRows + first + v * width) - center[j];
          sums[v] += difference * difference;
        }
      }
      COVEY_UNROLL
      for (size_t v = 0; v < kVectors; ++v) {
        label[v] = xsimd::select(sums[v] < least[v], Doubles(candidates[c]), label[v]);
        least[v] = xsimd::min(least[v], sums[v]);
      }
    }
    COVEY_UNROLL
    for (size_t v = 0; v < kVectors; ++v) label[v].store_aligned(nearest + first + v * width);
  }
  std::uint64_t changed = 0;
  for (size_t lane = 0; lane < kLabelledLeafRows; lane += kWidth) {
    const Ints label = load_as<std::int32_t>(nearest + lane);
    label.store_unaligned(found + lane);
    changed |= (label != load(labels + lane)).mask() << lane;
  }
  return static_cast<size_t>(append_set_lanes<kLabelledLeafRows>(changed, 0, lanes) - lanes);
}

template <class Products, size_t Count>
void try_some(const SeedingTiles& given, const float* candidates, std::uint16_t* hits, size_t hits_stride,
              float* gains) {
  constexpr bool is_coarse = std::is_same_v<Products, CoarseProducts>;
  using Sum = std::conditional_t<is_coarse, Ints, Floats>;
  const SeedingTiles tiles = given;
  const size_t size = kCandidateHeader + tiles.words;
  const Floats zero(0.0F);
  Floats totals[Count];
  float factors[Count];  // turn a sum into 2x·c, with the row's unit if it is coarse
  for (size_t c = 0; c < Count; ++c) {
    totals[c] = zero;
    factors[c] = is_coarse ? 2 * coarse_unit(Floats(candidates[c * size + 1])).get(0) : 2;
  }
  const float* column = tiles.values;
  for (size_t tile = 0; tile < tiles.count; ++tile) {
    Sum sums[Count];
    unrolled<Count>([&](size_t c) { sums[c] = Sum(0); });
    size_t j = kCandidateHeader;
    do {
      prefetch(column + kSeedingReach);
      const Floats values = load(column);
      column += kWidth;
      unrolled<Count>(
          [&](size_t c) { sums[c] = Products::add(values, Floats(candidates[c * size + j]), sums[c]); });
    } while (++j < size);
    const Floats threshold = load(tiles.thresholds + tile * kWidth);
    const Floats weight = tiles.weights != nullptr ? load(tiles.weights + tile * kWidth) : Floats(1.0F);
    const Floats unit = is_coarse ? coarse_unit(load(tiles.norms + tile * kWidth)) : zero;
    unrolled<Count>([&](size_t c) {
      const Floats product =
          is_coarse ? xsimd::batch_cast<float>(sums[c]) * unit : xsimd::batch_cast<float>(sums[c]);
      const Floats gain = xsimd::fma(product, Floats(factors[c]), threshold - candidates[c * size]);
      hits[c * hits_stride + tile] = static_cast<std::uint16_t>((gain > zero).mask());
      totals[c] = xsimd::fma(weight, xsimd::max(gain, zero), totals[c]);
    });
  }
  for (size_t c = 0; c < Count; ++c) gains[c] = xsimd::reduce_add(totals[c]);
}

void try_candidates(const SeedingTiles& tiles, const float* candidates, size_t count, std::uint16_t* hits,
                    size_t hits_stride, float* gains) {
  constexpr size_t kMost = 10;
  for (size_t c = 0; c < count; c += kMost) {
    with_constant<kMost>(count - c, [&](auto size) {
      (tiles.is_coarse ? try_some<CoarseProducts, size()>
                       : try_some<FloatProducts, size()>)(tiles,
                                                          candidates + c * (kCandidateHeader + tiles.words),
                                                          hits + c * hits_stride, hits_stride, gains + c);
    });
  }
}

size_t list_hits(const std::uint16_t* hits, size_t tiles, std::uint32_t* rows) {
  std::uint32_t* end = rows;
  for (size_t tile = 0; tile < tiles; ++tile) end = append_set_lanes<kWidth>(hits[tile], tile * kWidth, end);
  return static_cast<size_t>(end - rows);
}

template <class T>
constexpr SumKernels<T> sum_table() {
  return {add_moments<T>, move_rows<T>, dots<T>};
}

template <class T>
constexpr LeafLabelKernels<T> leaf_table() {
  return {label_leaf<T>};
}

constexpr KMeansKernels kmeans_table() { return {kWidth, widen_bounds, list_due, try_candidates, list_hits}; }

}  // namespace

COVEY_DEFINE_KERNELS(SumKernels<float>, sum_table<float>);
COVEY_DEFINE_KERNELS(SumKernels<double>, sum_table<double>);
COVEY_DEFINE_KERNELS(LeafLabelKernels<float>, leaf_table<float>);
COVEY_DEFINE_KERNELS(LeafLabelKernels<double>, leaf_table<double>);
COVEY_DEFINE_KERNELS(KMeansKernels, kmeans_table);

}  // namespace covey::simd
