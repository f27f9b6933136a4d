// Euclidean distances as ‖x‖² + ‖c‖² − 2x·c, for rows of at least kMaxLanes columns.
//
// Both sides are panels: a vector of rows across the lanes, as their squared norms and then each column.
#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/dispatch.hpp"
#include "simd/picked_rows.hpp"

namespace covey::simd {

/// What is wanted of a squared distance.
enum class Wanted { square, half_square, root };

template <class T>
struct Expansion {
  const T* left;
  std::size_t left_begin, left_end;  ///< rows of those panels
  const T* right;
  std::size_t right_begin, right_end;  ///< the first is a multiple of kMaxLanes
  std::size_t cols;
  bool only_later;  ///< whether the pairs whose right row does not come after the left one may be left out
  Wanted wanted;
  /// A pair is in doubt if its square is below this share of the two norms, plus the floor.
  T least_share, floor;
  T* out;  ///< from the first pair on
  std::size_t stride;
};

template <class T>
struct ExpandedKernels {
  std::size_t lanes;
  /// Writes panels of the rows less `origin`, after applying their scales. Returns whether every squared norm
  /// is below `limit`.
  bool (*pack)(const PickedRows<T>& rows, const T* origin, T limit, T* panels);
  /// Lists the pairs in doubt, counted from the first rows of each side, and returns how many there are.
  std::size_t (*multiply)(const Expansion<T>& expansion, std::uint32_t* lefts, std::int32_t* rights);
};

COVEY_DECLARE_KERNELS(ExpandedKernels<float>);
COVEY_DECLARE_KERNELS(ExpandedKernels<double>);

}  // namespace covey::simd
