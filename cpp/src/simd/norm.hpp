#pragma once

namespace covey::simd {

/// How differences in each column add up to a reduced distance: a value that orders as distances do.
enum class Norm {
  l2,    ///< the sum of squares
  l1,    ///< the sum of magnitudes
  linf,  ///< the greatest magnitude
  lp,    ///< the Minkowski distance itself, for any other power; only MeasureKernels take it
};

}  // namespace covey::simd
