// What a merging schedule needs from a set of clusters, and the two schedules.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "core/floats.hpp"
#include "core/polling.hpp"
#include "core/team.hpp"
#include "covey/views.hpp"
#include "simd/merge_kernels.hpp"

namespace covey::hierarchy {

/// Names a point, and a cluster by the highest of its points.
using Id = std::uint32_t;
constexpr Id kNone = std::numeric_limits<Id>::max();

using simd::Merge;

/// A stable sort.
void sort_by_cost(std::vector<Merge>& merges, Team& team);

struct Neighbor {
  Id id = kNone;
  double cost = kInfinity;

  void offer(Id other, double other_cost) {
    if (other_cost < cost) *this = {other, other_cost};
  }
};

/// Reports that `done` of the merges between `size` clusters have been made.
inline void report_merges(Team& team, std::size_t done, std::size_t size) {
  team.begin_stage("merges", size - 1);
  team.advance(done);
  team.poll();
}

/// Clusters that start as the points 0 to `size() - 1`.
class Clusters {
 public:
  virtual ~Clusters() = default;

  virtual std::size_t size() const = 0;

  /// Writes a nearest other cluster for each query. To decline, answer kNone with a lower bound of the cost.
  virtual void find_nearest(Span<Id> queries, Neighbor* nearest) = 0;

  /// Merges disjoint pairs, each with a < b. The union goes by the name b.
  virtual void merge(Span<Merge> pairs) = 0;

  /// True while `find_nearest` only has to look its answers up.
  virtual bool knows_all_nearest() const { return false; }
};

/// For linkages under which a union is never nearer to a cluster than both its parts were. Appends merges,
/// each after those of its parts but not sorted, until `enough` clusters are left or all others are declined.
/// To go on later, pass the same `merges` again.
void merge_reciprocal_pairs(Clusters& clusters, std::size_t enough, std::vector<Merge>& merges, Team& team);

/// For any linkage. Returns all the merges in the order in which they happen.
std::vector<Merge> merge_closest_pairs(Clusters& clusters, Team& team);

}  // namespace covey::hierarchy
