// The M step of a Gaussian mixture: each component's weighted moments about an origin of its own.
#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/density_kernels.hpp"
#include "simd/picked_rows.hpp"

namespace covey::simd {

/// Which second moments are summed.
enum class Squares { none, diagonal, full };

/// Rows of moments are padded to a multiple of this.
constexpr std::size_t kMomentPadding = 8;
/// Rows that `add_listed` holds in its scratch memory at once.
constexpr std::size_t kMomentBatch = 64;

/// A component's record is its mass, padded; its first moments; then its second moments, as one row for the
/// diagonal or as the rows of a matrix, of which only the lower triangle is meaningful.
struct MomentLayout {
  Squares squares;
  std::size_t cols;
  std::size_t stride;  ///< of a padded row
  std::size_t size;    ///< of a record
};

/// Row i counts towards component c with the mass `terms(c, i) * factors[i]`.
struct Masses {
  ComponentTable terms;
  const double* factors;
  const double* weights;  ///< what each row's masses add up to
};

/// out[i][j] += Σ left[p][i] × right[p][j], over `count` values of p, which is at least 1. The rows of
/// `right` and `out` are aligned, and are worked in whole vectors.
struct Products {
  const double* left;
  const double* right;
  std::size_t stride;  ///< of both
  std::size_t count;
  double* out;
  std::size_t out_stride;
  std::size_t rows;
  std::size_t cols;
};

struct MomentKernels {
  /// The most columns for which `add_narrow` takes full squares.
  std::size_t most_narrow_cols;

  /// Adds every row to partial sums: kMomentPadding values for each moment of each component.
  void (*add_narrow)(const RowTiles& tiles, const Masses& masses, const double* origins, Squares squares,
                     double* partial_sums);
  /// Adds partial sums to `count` records, and clears them.
  void (*fold_narrow)(double* partial_sums, std::size_t count, const MomentLayout& layout, double* records);

  /// Lists the rows that give `component` more than `least` of their weight. `rows` has room for 8 more.
  std::size_t (*list_rows)(const Masses& masses, std::size_t component, double least, std::uint32_t* rows);

  /// Adds the picked rows to one component's record. They and the origin are padded with zeros to whole
  /// vectors. For full squares, `scratch` holds
  /// 2 kMomentBatch (stride + kMomentPadding) values.
  void (*add_listed)(const PickedRows<double>& rows, const double* terms, const double* factors,
                     const double* origin, const MomentLayout& layout, double* scratch, double* record);

  void (*add_products)(const Products& products);
};

COVEY_DECLARE_KERNELS(MomentKernels);

}  // namespace covey::simd
