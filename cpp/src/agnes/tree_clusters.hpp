// Clusters whose nearest are found through a tree of their centres.
#pragma once

#include <memory>
#include <vector>

#include "agnes/box_tree.hpp"
#include "agnes/clusters.hpp"
#include "agnes/summaries.hpp"

namespace covey::hierarchy {

class TreeClusters final : public Clusters {
 public:
  /// `tree` holds the first centres.
  TreeClusters(ClusterCenters& centers, std::unique_ptr<BoxTree> tree, Team& team);

  std::size_t size() const override { return centers_.size(); }
  void find_nearest(Span<Id> queries, Neighbor* nearest) override;
  void merge(Span<Merge> pairs) override;

 private:
  void adopt(const std::vector<Id>& ids);
  void rebuild();

  ClusterCenters& centers_;
  std::unique_ptr<BoxTree> tree_;
  Team& team_;
  std::size_t live_;
  Buffer<Id> position_of_;
  Buffer<Id> id_at_;  // kNone where a cluster has gone
};

}  // namespace covey::hierarchy
