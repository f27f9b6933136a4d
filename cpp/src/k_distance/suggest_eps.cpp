// The knee is the point of the curve that lies farthest below the chord between its ends (Kneedle: Satopää,
// Albrecht, Irwin and Raghavan 2011). Both ends mislead, so they are left out: one small, tight cluster makes
// a knee of its own at the start, and one remote row tilts the chord until the knee is the row before it.
#include <algorithm>
#include <cmath>
#include <utility>

#include "core/checks.hpp"
#include "core/sort.hpp"
#include "covey/k_distance.hpp"

namespace covey {
namespace {

// A row is remote beyond this multiple of the knee that the curve has without its last twentieth.
constexpr double kRemote = 3;

double knee_of(const double* begin, const double* end) {
  const double slope = (end[-1] - *begin) / static_cast<double>(std::max<std::ptrdiff_t>(1, end - begin - 1));
  double knee = end[-1];  // A curve that never dips below its chord has no sparse tail to call noise.
  double deepest = 0;
  for (const double* at = begin; at != end; ++at) {
    const double depth = slope * static_cast<double>(at - begin) - (*at - *begin);
    if (depth > deepest) {
      deepest = depth;
      knee = *at;
    }
  }
  return knee;
}

}  // namespace

EpsSuggestion suggest_eps(const DataView& points, std::size_t min_samples, const Metric& metric,
                          const Execution& execution) {
  check_shape(points);
  require(min_samples >= 2 && min_samples <= points.rows(),
          "The 'min_samples' parameter must be from 2 to the ", points.rows(), " rows of X. Got ",
          min_samples, " instead.");
  std::vector<double> curve = k_distances(points, min_samples, metric, execution);
  Team team(execution);
  sort_by(curve, [](double distance) { return distance; }, team);
  const double* begin = curve.data();
  const double* end = std::lower_bound(begin, begin + curve.size(), HUGE_VAL);
  begin = std::upper_bound(begin + (end - begin) / 4, end, 0.0);
  require(begin != end, "Every row has ", min_samples,
          " copies, or too few neighbours in a sparse graph, so there is no knee: change min_samples.");
  const double rough = knee_of(begin, end - (end - begin) / 20);
  const double knee = knee_of(begin, std::upper_bound(begin, end, kRemote * rough));
  return {knee * (1 + 1e-9), std::move(curve)};  // so that rounding leaves the rows at the knee cores
}

}  // namespace covey
