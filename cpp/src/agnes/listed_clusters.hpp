// Clusters that find their nearest in short lists, and scan all the others only when a list runs out.
//
// A list names a few clusters, each with a lower bound of its cost, and has one bound for all the rest. Under
// a reducible linkage these stay true as others merge, provided that a name stands for whatever has absorbed
// it, and a union inherits the lists of its parts. Under the others they stay true for the clusters that have
// not changed, which is all that `merge_closest_pairs` needs, and a union starts afresh.
#pragma once

#include <vector>

#include "agnes/screen.hpp"
#include "agnes/summaries.hpp"
#include "search/union_find.hpp"

namespace covey::hierarchy {

class ListedClusters final : public Clusters {
 public:
  ListedClusters(const Coordinates& points, ClusterCenters& centers, Team& team,
                 std::size_t list_length = ShortList::kUsual);
  /// The screen knows nothing of members, so it runs once, and a cluster whose list runs out is declined.
  ListedClusters(const Coordinates& points, Members& members, Team& team);

  std::size_t size() const override { return centers_.size(); }
  void find_nearest(Span<Id> queries, Neighbor* nearest) override;
  void merge(Span<Merge> pairs) override;

 private:
  Id current(Id id) { return name_of_root_[sets_.find(id)]; }
  Neighbor resolve(Id id);
  void renew(Span<Id> ids, const Screen::Cost& exact);
  void inherit(const Merge& pair);

  ClusterCenters& centers_;
  Team& team_;
  Screen screen_;
  bool can_renew_ = true;
  double least_weight_ = kInfinity;
  ShortLists lists_;
  std::vector<double> rest_;  // the bound for the clusters that a list does not name
  UnionFind sets_;
  std::vector<Id> name_of_root_;
};

}  // namespace covey::hierarchy
