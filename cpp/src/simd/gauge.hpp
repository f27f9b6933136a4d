#pragma once

#include <cstddef>

namespace covey::simd {

/// The formulas that kernels have for a reduced distance. The first four are those of `Norm`.
enum class Measure {
  l2,
  l1,
  linf,
  lp,
  canberra,
  braycurtis,
  hamming,
  nan_euclidean,
  // The rest take coordinates of 0 and 1.
  jaccard,
  dice,
  rogerstanimoto,
  russellrao,
  sokalsneath,
  yule,
};

/// A measure, with all that it needs to know.
struct Gauge {
  Measure measure;
  double p;
  std::size_t cols;
};

}  // namespace covey::simd
