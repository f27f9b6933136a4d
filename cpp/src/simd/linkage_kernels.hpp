// Loops along rows of costs, for agglomerative clustering.
#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/dispatch.hpp"

namespace covey::simd {

/// How a row of reduced distances is folded into totals.
enum class Fold { greatest, sum, sum_of_roots, sum_of_squares };

/// Lowers each out(i, j) to the least of left(i, k) + right(k, j). The three have their rows a stride apart.
struct MinPlus {
  const double* left;
  std::size_t left_stride;
  const double* right;
  std::size_t right_stride;
  double* out;
  std::size_t out_stride;
  std::size_t height;
  std::size_t depth;
  std::size_t width;
};

struct LinkageKernels {
  /// Takes `row[j]`, for j from `i + 1` to `count - 1`, into each column's least value and the row that has
  /// it. Returns the first column with the row's least value, or all ones if there is no column.
  std::uint32_t (*survey_row)(const double* row, std::size_t i, std::size_t count, double* column_least,
                              double* column_row);
  /// Indexed by Fold. Sums take `share` of each value. With `is_first`, totals start from zero.
  void (*fold[4])(const double* values, std::size_t count, double share, bool is_first, double* totals);
  /// The squared distance between two points of at least 8 columns.
  double (*squared)(const double* a, const double* b, std::size_t cols);
  /// The same for two that each have `cols` coordinates and then `cols` corrections to them.
  double (*corrected_squared)(const double* a, const double* b, std::size_t cols);
  void (*min_plus)(const MinPlus& product);
  bool (*all_within)(const double* values, std::size_t count, double least, double most);
};

COVEY_DECLARE_KERNELS(LinkageKernels);

}  // namespace covey::simd
