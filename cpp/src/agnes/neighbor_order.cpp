// Each point joins the nearest of some sampled points, and those are put in the order in which Prim's
// algorithm reaches them, which finishes one clump before it starts the next.
#include "agnes/neighbor_order.hpp"

#include <algorithm>
#include <numeric>

#include "core/rows.hpp"
#include "covey/centers.hpp"
#include "search/sample.hpp"

namespace covey::hierarchy {
namespace {

constexpr std::size_t kPointsPerSample = 96;
constexpr std::size_t kMostSamples = 2048;

void put_in_prims_order(std::vector<std::size_t>& samples, const Coordinates& points, Team& team) {
  std::vector<double> gaps(samples.size(), kInfinity);
  for (std::size_t next = 1; next < samples.size(); ++next, team.poll()) {
    std::size_t nearest = next;
    for (std::size_t i = next; i < samples.size(); ++i) {
      gaps[i] =
          std::min(gaps[i], points.reduced(static_cast<Id>(samples[next - 1]), static_cast<Id>(samples[i])));
      if (gaps[i] < gaps[nearest]) nearest = i;
    }
    std::swap(samples[next], samples[nearest]);
    std::swap(gaps[next], gaps[nearest]);
  }
}

}  // namespace

void sort_into_clumps(Coordinates& points, Team& team) {
  std::vector<std::size_t> samples =
      sample_rows(points.size(), std::min(ceil_div(points.size(), kPointsPerSample), kMostSamples));
  put_in_prims_order(samples, points, team);
  const std::vector<std::int32_t> owners =
      nearest_centers(points.view(), take_rows(points.view(), samples), team.nested(team.size()));
  std::vector<Id> starts(samples.size() + 1);
  for (const std::int32_t owner : owners) ++starts[owner + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Buffer<Id> order(points.size());
  for (Id point = 0; point < order.size(); ++point) order[starts[owners[point]]++] = point;
  points.reorder(order, team);
}

}  // namespace covey::hierarchy
