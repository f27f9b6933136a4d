// Distances from rows of type T to centres by direct differences, which no offset in the data can spoil.
// All but `transpose` apply the rows' scales.
#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/dispatch.hpp"
#include "simd/picked_rows.hpp"

namespace covey::simd {

/// A row's nearest two among some centres, by the reference squared distance.
struct ExactNearest {
  double first;
  double second;
  std::size_t position;  ///< of the nearest among the picked centres, the lowest among equals
};

/// Scratch for the kernels below, in values of the type that they compute in.
constexpr std::size_t center_scratch_size(std::size_t cols) { return 2 * kMaxLanes * cols; }

template <class T>
struct CenterKernels {
  /// Row i becomes `out[i]`, `out[i + out_stride]` and so on.
  void (*transpose)(const PickedRows<T>& rows, T* out, std::size_t out_stride);

  /// For float32 and for float64 centres.
  void (*nearest_of_floats)(const PickedRows<T>& rows, const PickedRows<float>& centers, double* scratch,
                            ExactNearest* out);
  void (*nearest_of_doubles)(const PickedRows<T>& rows, const PickedRows<double>& centers, double* scratch,
                             ExactNearest* out);

  /// Euclidean distances in T, or half their squares, one row of `out` for each row. False if one is not
  /// finite, or all are too small for their squares to be accurate in T.
  bool (*distances)(const PickedRows<T>& rows, const PickedRows<T>& centers, bool half_squares, T* scratch,
                    T* out);

  /// The float64 squared distance from picked row i to centre `labels[i]` (to the first, if `labels` is
  /// null), summed in any order. `centers` is in C order.
  void (*squared_to_own)(const PickedRows<T>& rows, const double* centers, const std::int32_t* labels,
                         double* out);

  /// The same to that centre, in `out[0]`, and to the next one, in `out[1]`.
  void (*squared_to_pair)(const PickedRows<T>& rows, const double* centers, const std::int32_t* labels,
                          double* const* out);

  /// From two squared distances, each off by at most `error` of itself: which is the less, and at most how
  /// much less the distance is. A lead of zero or less leaves the side open. `squares` and `leads` have room
  /// for whole vectors.
  void (*compare)(const double* const* squares, std::size_t count, double error, std::int32_t* sides,
                  double* leads);
};

COVEY_DECLARE_KERNELS(CenterKernels<float>);
COVEY_DECLARE_KERNELS(CenterKernels<double>);

}  // namespace covey::simd
