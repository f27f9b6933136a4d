// The knee is the point of the curve that lies farthest below the chord between its ends (Kneedle: Satopää,
// Albrecht, Irwin and Raghavan 2011). Both ends mislead, so they are left out: one small, tight cluster makes
// a knee of its own at the start, and one remote row tilts the chord until the knee is the row before it.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <utility>

#include "core/buffer.hpp"
#include "core/checks.hpp"
#include "covey/k_distance.hpp"

namespace covey {
namespace {

// A row is remote beyond this multiple of the knee that the curve has without its last twentieth.
constexpr double kRemote = 3;

// A radix sort, for values of 0 or more, which order as their bits do.
void sort_run(double* values, std::size_t count) {
  constexpr int kBits = 11;
  constexpr int kPasses = 6;
  if (count < 1024 || *std::min_element(values, values + count) < 0) return std::sort(values, values + count);
  const auto digit = [](double value, int pass) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof bits);
    return bits << 1 >> (1 + pass * kBits) & ((1 << kBits) - 1);
  };
  std::vector<std::array<std::uint32_t, 1 << kBits>> places(kPasses);
  for (std::size_t i = 0; i < count; ++i) {
    for (int pass = 0; pass < kPasses; ++pass) ++places[pass][digit(values[i], pass)];
  }
  Buffer<double> spare(count);
  double* other = spare.data();
  for (int pass = 0; pass < kPasses; ++pass, std::swap(values, other)) {
    std::uint32_t before = 0;
    for (std::uint32_t& place : places[pass]) before += std::exchange(place, before);
    for (std::size_t i = 0; i < count; ++i) other[places[pass][digit(values[i], pass)]++] = values[i];
  }
}

// std::merge, without its unpredictable branch.
void merge(const double* a, const double* middle, const double* end, double* out) {
  const double* b = middle;
  while (a != middle && b != end) {
    const std::size_t is_second = *b < *a ? 1 : 0;
    *out++ = std::min(*a, *b);
    a += 1 - is_second;
    b += is_second;
  }
  std::copy(b, end, std::copy(a, middle, out));
}

// In pieces, so that a long sort can be stopped.
void sort(std::vector<double>& values, Team& team) {
  double* data = values.data();
  Blocks runs{values.size(), std::size_t{1} << 16};
  team.for_blocks(
      runs, [&](std::size_t begin, std::size_t end, std::size_t) { sort_run(data + begin, end - begin); });
  std::vector<double> merged(runs.number() > 1 ? values.size() : 0);
  for (; runs.number() > 1; values.swap(merged), data = values.data()) {
    const std::size_t half = runs.size;
    runs.size *= 2;
    team.for_blocks(runs, [&](std::size_t begin, std::size_t end, std::size_t) {
      double* middle = data + std::min(end, begin + half);
      merge(data + begin, middle, data + end, merged.data() + begin);
    });
  }
}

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
  sort(curve, team);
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
