#include "simd/center_kernels.hpp"

#include "simd/row_lanes.hpp"

namespace covey::simd {
namespace {

// Rows lie across the lanes and centres are read in place, so a query prepares nothing about the model.
constexpr size_t kTileCenters = kRegisters / 4;

template <class T>
void transpose_all(const PickedRows<T>& rows, T* out, size_t out_stride) {
  for (size_t first = 0; first < rows.count; first += kMaxLanes) {
    fetch_rows(rows, first + kMaxLanes, kMaxLanes);
    transpose_rows(rows, first, lesser(kMaxLanes, rows.count - first), out + first, out_stride);
  }
}

// Squared distances from `Vectors` vectors of rows to the centres from `first` on; the last centre fills a
// short tile. Without `Fused` they are the reference distances, bit for bit.
template <bool Fused, size_t Vectors, size_t Count, class T, class C>
COVEY_INLINE void squared_tile(const T* lanes, const PickedRows<C>& centers, size_t first,
                               Vec<T> (&sums)[Count][Vectors]) {
  const C* center[Count];
  COVEY_UNROLL
  for (size_t c = 0; c < Count; ++c) {
    center[c] = row_at(centers, lesser(first + c, centers.count - 1));
    COVEY_UNROLL
    for (size_t v = 0; v < Vectors; ++v) sums[c][v] = Vec<T>(T{0});
  }
  size_t j = 0;
  do {
    COVEY_UNROLL
    for (size_t c = 0; c < Count; ++c) {
      const Vec<T> value(static_cast<T>(center[c][j]));
      COVEY_UNROLL
      for (size_t v = 0; v < Vectors; ++v) {
        const Vec<T> difference = load(lanes + (j * Vectors + v) * kLanes<T>) - value;
        sums[c][v] =
            Fused ? xsimd::fma(difference, difference, sums[c][v]) : sums[c][v] + difference * difference;
      }
    }
  } while (++j < centers.cols);
}

template <class T, class C>
void nearest(const PickedRows<T>& given, const PickedRows<C>& given_centers, double* scratch,
             ExactNearest* out) {
  constexpr size_t width = kLanes<double>;
  const PickedRows<T> rows = given;
  const PickedRows<C> centers = given_centers;
  for (size_t first = 0; first < rows.count; first += width) {
    spread<width>(rows, first, scratch);
    fetch_rows(rows, first + 2 * width, width);
    Doubles least(kInfinity<double>);
    Doubles second(kInfinity<double>);
    Doubles position(0.0);
    for (size_t tile = 0; tile < centers.count; tile += kTileCenters) {
      with_constant<kTileCenters / 2>((centers.count - tile + 1) / 2, [&](auto pairs) {
        constexpr size_t kCount = 2 * pairs();
        Doubles sums[kCount][1];
        squared_tile<false>(scratch, centers, tile, sums);
        COVEY_UNROLL
        for (size_t c = 0; c < kCount; ++c) {
          if (c + 1 == kCount && tile + c == centers.count) break;
          const auto closer = sums[c][0] < least;
          second = xsimd::select(closer, least, xsimd::min(second, sums[c][0]));
          least = xsimd::select(closer, sums[c][0], least);
          position =
              xsimd::select(closer, Doubles(static_cast<double>(static_cast<int>(tile + c))), position);
        }
      });
    }
    alignas(64) double lanes[3][width];
    least.store_aligned(lanes[0]);
    second.store_aligned(lanes[1]);
    position.store_aligned(lanes[2]);
    for (size_t i = 0; i < lesser(width, rows.count - first); ++i)
      out[first + i] = {lanes[0][i], lanes[1][i], static_cast<size_t>(lanes[2][i])};
  }
}

template <class T>
bool distances(const PickedRows<T>& rows, const PickedRows<T>& centers, bool half_squares, T* scratch,
               T* out) {
  constexpr size_t height = 2 * kLanes<T>;
  constexpr size_t kBand = 32;  // centres whose distances are turned back into rows together
  Vec<T> total(T{0});
  Vec<T> largest(T{0});
  alignas(64) T band[kBand * height];
  for (size_t first = 0; first < rows.count; first += height) {
    spread<height>(rows, first, scratch);
    fetch_rows(rows, first + height, height);
    for (size_t start = 0; start < centers.count; start += kBand) {
      const size_t band_size = lesser(kBand, centers.count - start);
      for (size_t tile = 0; tile < band_size; tile += kTileCenters) {
        Vec<T> sums[kTileCenters][2];
        squared_tile<true>(scratch, centers, start + tile, sums);
        COVEY_UNROLL
        for (size_t i = 0; i < 2 * kTileCenters; ++i) {
          const Vec<T> distance =
              half_squares ? sums[i / 2][i % 2] * T(0.5) : xsimd::sqrt(sums[i / 2][i % 2]);
          distance.store_aligned(band + tile * height + i * kLanes<T>);
          total += distance;
          largest = xsimd::max(largest, distance);
        }
      }
      const PickedRows<T> by_center{band,    height,    lesser(height, rows.count - first),
                                    nullptr, band_size, band + kBand * height};
      transpose_rows(by_center, 0, band_size, out + first * centers.count + start, centers.count);
    }
  }
  return xsimd::reduce_add(total) < kInfinity<T> && xsimd::reduce_max(largest) > T(1e-10);
}

// For rows shorter than a vector.
template <size_t Centers, size_t Cols, class T>
void squared_to_few_columns(const PickedRows<T> rows, const double* centers, const std::int32_t* labels,
                            double* const* out) {
  for (size_t i = 0; i < rows.count; ++i) {
    const T* row = row_at(rows, i);
    const double scale = scale_at(rows, i);
    const double* center = centers + (labels != nullptr ? labels[i] * Cols : 0);
    double sums[Centers] = {};
    for (size_t j = 0; j < Cols; ++j) {
      const double value = row[j] * scale;
      for (size_t c = 0; c < Centers; ++c)
        sums[c] += (value - center[c * Cols + j]) * (value - center[c * Cols + j]);
    }
    for (size_t c = 0; c < Centers; ++c) out[c][i] = sums[c];
  }
}

template <size_t Centers, bool Scaled, class T>
void squared_to_many_columns(const PickedRows<T> rows, const double* centers, const std::int32_t* labels,
                             double* const* out) {
  constexpr size_t width = kLanes<double>;
  const size_t cols = rows.cols;
  const size_t last = cols - width;
  const auto is_new = lanes_new_in_last<double>(cols);
  for (size_t first = 0; first < rows.count; first += width) {
    const size_t count = lesser(width, rows.count - first);
    Doubles sums[Centers][width];
    for (size_t i = 0; i < width; ++i) {
      Doubles sum[Centers];
      for (Doubles& part : sum) part = Doubles(0.0);
      if (i < count) {
        prefetch_ahead(rows, first + i);
        const T* row = row_at(rows, first + i);
        const Doubles scale(Scaled ? scale_at(rows, first + i) : 1);
        const double* center = centers + (labels != nullptr ? labels[first + i] * cols : 0);
        const T* ahead = row_at(rows, lesser(first + i + 3, rows.count - 1));
        Doubles odd[Centers];  // a second running sum halves the wait for the one before
        for (Doubles& part : odd) part = Doubles(0.0);
        const auto add = [&](size_t j, Doubles* to, const auto& kept) {
          const Doubles value = Scaled ? load_as<double>(row + j) * scale : load_as<double>(row + j);
          for (size_t c = 0; c < Centers; ++c) {
            const Doubles difference = kept(value - load(center + c * cols + j));
            to[c] = xsimd::fma(difference, difference, to[c]);
          }
        };
        const auto all = [](Doubles lanes) { return lanes; };
        size_t j = 0;
        for (; j + width < last; j += 2 * width) {
          prefetch(ahead + j);
          add(j, sum, all);
          add(j + width, odd, all);
        }
        if (j < last) add(j, sum, all);
        add(last, odd, [&](Doubles lanes) { return xsimd::select(is_new, lanes, Doubles(0.0)); });
        for (size_t c = 0; c < Centers; ++c) sum[c] += odd[c];
      }
      for (size_t c = 0; c < Centers; ++c) sums[c][i] = sum[c];
    }
    for (size_t c = 0; c < Centers; ++c) {
      alignas(64) double totals[width];
      sum_each(sums[c]).store_unaligned(count == width ? out[c] + first : totals);
      for (size_t i = 0; i < count % width; ++i) out[c][first + i] = totals[i];
    }
  }
}

template <size_t Centers, class T>
void squared_to_some(const PickedRows<T>& rows, const double* centers, const std::int32_t* labels,
                     double* const* out) {
  if (rows.cols < kLanes<double>) {
    return with_constant<kLanes<double> - 1>(
        rows.cols, [&](auto few) { squared_to_few_columns<Centers, few()>(rows, centers, labels, out); });
  }
  // A multiplication by 1 would cost float32 rows up to a fifth more.
  if (rows.scales != nullptr) return squared_to_many_columns<Centers, true>(rows, centers, labels, out);
  squared_to_many_columns<Centers, false>(rows, centers, labels, out);
}

template <class T>
void squared_to_own(const PickedRows<T>& rows, const double* centers, const std::int32_t* labels,
                    double* out) {
  squared_to_some<1>(rows, centers, labels, &out);
}

void compare(const double* const* squares, size_t count, double error, std::int32_t* sides, double* leads) {
  for (size_t i = 0; i < count; i += kLanes<double>) {
    const Doubles a = load(squares[0] + i);
    const Doubles b = load(squares[1] + i);
    // |√a − √b| = |a − b| / (√a + √b), and √a + √b ≤ √(2a + 2b).
    const Doubles sum = a + b + 1e-280;
    ((xsimd::abs(a - b) - sum * (2 * error) - 1e-290) / xsimd::sqrt(sum + sum)).store_unaligned(leads + i);
  }
  for (size_t i = 0; i < count; ++i) sides[i] = squares[1][i] < squares[0][i] ? 1 : 0;
}

template <class T>
constexpr CenterKernels<T> table_for() {
  return {transpose_all<T>, nearest<T, float>, nearest<T, double>,
          distances<T>,     squared_to_own<T>, squared_to_some<2, T>,
          compare};
}

}  // namespace

COVEY_DEFINE_KERNELS(CenterKernels<float>, table_for<float>);
COVEY_DEFINE_KERNELS(CenterKernels<double>, table_for<double>);

}  // namespace covey::simd
