#include "core/lifted_weights.hpp"

#include <algorithm>
#include <numeric>

#include "core/checks.hpp"
#include "core/polling.hpp"

namespace covey {

LiftedWeights::LiftedWeights(Span<double> given, Team& team, double ceiling) : given_(given) {
  bool any_tiny = false;
  for_each_polling(given.size(), team,
                   [&](std::size_t i) { any_tiny |= given[i] < 0x1p-200 && given[i] != 0; });
  if (!any_tiny || !std::all_of(given.begin(), given.end(), [](double weight) { return weight >= 0; }))
    return;
  const double total = std::accumulate(given.begin(), given.end(), 0.0);
  if (total >= ceiling / 4) return;
  exponent_ = (std::ilogb(ceiling) - 1 - std::ilogb(total)) / 2 * 2;
  const double root = std::ldexp(1.0, exponent_ / 2);  // The factor itself can overflow.
  lifted_.reserve(given.size());
  for_each_polling(given.size(), team, [&](std::size_t i) { lifted_.push_back(given[i] * root * root); });
}

void check_total_weight_is_not_tiny(double total) {
  constexpr double kLeastTotalWeight = 1e-290;
  require(total >= kLeastTotalWeight, "Every sample_weight is below ", kLeastTotalWeight, ": scale them up.");
}

}  // namespace covey
