#pragma once

#include <cmath>
#include <vector>

#include "core/team.hpp"
#include "covey/views.hpp"

namespace covey {

/// Sample weights for a job that goes by their ratios. If some are so small that their products could
/// underflow, all are multiplied by a power of four, which is exact. Bad ones are left for `Weights` to
/// refuse.
class LiftedWeights {
 public:
  /// Lifted weights add up to less than `ceiling`, a power of two.
  LiftedWeights(Span<double> given, Team& team, double ceiling = 0x1p90);

  Span<double> values() const { return lifted_.empty() ? given_ : Span<double>(lifted_); }
  /// From a sum over the lifted weights to that over the given ones.
  double lowered(double sum) const { return std::ldexp(sum, -exponent_); }
  /// The same for the root of such a sum.
  double lowered_root(double root) const { return std::ldexp(root, -exponent_ / 2); }

 private:
  Span<double> given_;
  std::vector<double> lifted_;
  int exponent_ = 0;
};

/// For the jobs that cannot lift their weights, because those come in parts.
void check_total_weight_is_not_tiny(double total);

}  // namespace covey
