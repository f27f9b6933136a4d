// The E step of a Gaussian mixture, with rows across the lanes.
//
// A score is the base-2 logarithm of a component's weight times its density at a row: a constant, less a sum
// of squares. Every difference from a mean is taken before it is scaled, so an offset in the data cancels.
#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/dispatch.hpp"

namespace covey::simd {

/// Rows are padded to a multiple of this, which is a whole number of tiles at any level.
constexpr std::size_t kRowMultiple = 24;

constexpr std::size_t kTileVectors = 3;

/// `count` rows of a matrix in any layout.
template <class T>
struct StridedRows {
  const T* data;
  std::ptrdiff_t row_stride;
  std::ptrdiff_t col_stride;
  std::size_t count;
  std::size_t cols;
};

/// Rows across the lanes. A tile is kTileVectors vectors for each column.
struct RowTiles {
  double* values;
  std::size_t rows;  ///< with the padding
  std::size_t cols;
};

/// A number for each component and row: component c's start at `values + c * stride`.
struct ComponentTable {
  double* values;
  std::size_t stride;
  std::size_t components;
  std::size_t rows;  ///< with the padding
};

/// A run of components. Their scales are a packed triangle each, a number a column, or one number each.
struct Gaussians {
  const double* constants;
  const double* means;
  const double* scales;
  std::size_t scale_stride;
};

/// Memory to fetch a little at a time while the arithmetic runs: the rows that come next.
struct Upcoming {
  const char* begin;
  std::size_t bytes;
};

struct DensityKernels {
  /// Returns whether every value is within ±`limit`. The padding repeats the last row.
  bool (*load_floats)(const StridedRows<float>& rows, double limit, const RowTiles& out);
  bool (*load_doubles)(const StridedRows<double>& rows, double limit, const RowTiles& out);
  /// The same check, for contiguous rows, which are written `stride` apart.
  bool (*copy_floats)(const StridedRows<float>& rows, double limit, std::size_t stride, double* out);
  bool (*copy_doubles)(const StridedRows<double>& rows, double limit, std::size_t stride, double* out);
  /// Writes the rows `stride` apart, padded with zeros to whole vectors.
  void (*unload_tiles)(const RowTiles& tiles, std::size_t stride, double* out);

  /// Writes `factor` times an upper triangular matrix as the cols (cols + 1) / 2 values that kernels read.
  void (*pack_triangle)(const double* upper, std::size_t cols, double factor, double* packed);
  /// Writes (row − origin) × triangle.
  void (*whiten)(const RowTiles& tiles, const double* origin, const double* triangle, const RowTiles& out);

  /// The constant less ‖(row − mean) × triangle‖², ‖(row − mean) ∘ scales‖² or scale ‖row − mean‖².
  using Score = void (*)(const RowTiles& tiles, const Gaussians& gaussians, const ComponentTable& scores,
                         Upcoming upcoming);
  Score score_full;
  Score score_diag;
  Score score_spherical;

  /// Replaces each score with 2^(score − the row's best), or with 0 where that exponent is below `floor`.
  /// Writes the reciprocal of each row's total, and its peak: the best score as a natural logarithm.
  void (*exponentiate)(const ComponentTable& scores, double floor, double* reciprocals, double* peaks);

  /// Turns the peaks of `count` rows, padding included, into the natural logarithms of their densities.
  void (*finish_logarithms)(const double* reciprocals, std::size_t count, double* peaks);

  /// Returns the weighted sum of those logarithms, leaving out rows of weight 0, and multiplies each
  /// reciprocal by its row's weight. If `are_unit`, every weight is 0 or 1.
  double (*weigh)(const double* weights, bool are_unit, const double* peaks, std::size_t count,
                  double* reciprocals);

  /// Writes the component with the best score for each of the first `count` rows, or −1 if none is finite.
  void (*find_best)(const ComponentTable& scores, std::size_t count, std::int32_t* labels);

  /// Writes the first `count` rows of the table in C order, each times its factor.
  void (*write_rows)(const ComponentTable& table, const double* factors, std::size_t count, double* out);

  /// For drawing rows: replaces each s in (0, 1] with √(−2 ln s / s). It works in whole vectors.
  void (*polar_scales)(double* squares, std::size_t count);
};

COVEY_DECLARE_KERNELS(DensityKernels);

}  // namespace covey::simd
