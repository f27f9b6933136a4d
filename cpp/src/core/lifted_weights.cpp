#include "core/lifted_weights.hpp"

#include <algorithm>
#include <numeric>

#include "core/checks.hpp"

namespace covey {

LiftedWeights::LiftedWeights(Span<double> given, double ceiling) : given_(given) {
  bool any_tiny = false;
  for (const double weight : given) any_tiny |= weight < 0x1p-200 && weight != 0;
  if (!any_tiny || !std::all_of(given.begin(), given.end(), [](double weight) { return weight >= 0; }))
    return;
  const double total = std::accumulate(given.begin(), given.end(), 0.0);
  if (total >= ceiling / 4) return;
  exponent_ = (std::ilogb(ceiling) - 1 - std::ilogb(total)) / 2 * 2;
  const double root = std::ldexp(1.0, exponent_ / 2);  // The factor itself can overflow.
  lifted_.reserve(given.size());
  for (const double weight : given) lifted_.push_back(weight * root * root);
}

void check_total_weight_is_not_tiny(double total) {
  constexpr double kLeastTotalWeight = 1e-290;
  require(total >= kLeastTotalWeight, "Every sample_weight is below ", kLeastTotalWeight, ": scale them up.");
}

}  // namespace covey
