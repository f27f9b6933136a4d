// The E step of diagonal and spherical mixtures, with columns across the lanes, so that any one row can be
// scored against any one component. Rows have at least kMaxLanes columns.
#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/density_kernels.hpp"
#include "simd/screen_kernels.hpp"

namespace covey::simd {

/// Entry i pairs row `rows[i]` with component `components[i]`.
struct RowsAndComponents {
  const std::uint32_t* rows;
  const std::uint32_t* components;
  std::size_t count;
};

struct LongRowKernels {
  /// A pair's score has the same bits from either of the first two.
  struct Covariance {
    void (*score_all)(const PickedRows<double>& rows, const Gaussians& gaussians,
                      const ComponentTable& scores, Upcoming upcoming);
    void (*score_pairs)(const PickedRows<double>& rows, const Gaussians& gaussians,
                        const RowsAndComponents& pairs, const ComponentTable& scores);
    /// Writes y = (row − origin) ∘ units, followed by y ∘ y or by ‖y‖², which is also the row's norm.
    void (*expand)(const PickedRows<double>& rows, const double* origin, const double* units,
                   const FramedRows& out);
  };

  Covariance diag;
  Covariance spherical;

  /// The position of the least of `count` values, which are padded with larger ones to whole vectors.
  std::uint32_t (*find_least)(const float* values, std::size_t count);
  /// Lists the positions of the values that are not above `limit`, and returns the new end of the list. It
  /// may write 8 past that end.
  std::uint32_t* (*list_within)(const float* values, std::size_t count, float limit, std::uint32_t* list);
};

COVEY_DECLARE_KERNELS(LongRowKernels);

}  // namespace covey::simd
