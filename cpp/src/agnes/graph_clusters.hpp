// Clusters that may merge only along links.
//
// Each link is one record, which both of its ends list, and a merge moves the shorter list into the longer.
// Most clusters then read their whole list. A hub, which takes in far smaller clusters, would need quadratic
// time for that, so it keeps its links in a heap and a hash table. Under a linkage with centres each merge
// changes all of a hub's costs, but their roots fall by no more than its centre moves: the heap's keys stay
// lower bounds once the sum of those moves is taken off them.
#pragma once

#include <memory>
#include <queue>
#include <unordered_map>
#include <vector>

#include "agnes/summaries.hpp"

namespace covey::hierarchy {

class GraphClusters final : public Clusters {
 public:
  /// `centers` is null unless the linkage has them.
  GraphClusters(std::vector<Merge> links, std::vector<double> weights, Linkage linkage,
                ClusterCenters* centers, Team& team);

  std::size_t size() const override { return weights_.size(); }
  void find_nearest(Span<Id> queries, Neighbor* nearest) override;
  void merge(Span<Merge> pairs) override;

 private:
  struct Entry {
    double key;
    Id link;
    Id version;

    bool operator<(const Entry& other) const { return key > other.key; }
  };
  struct Hub {
    std::priority_queue<Entry> heap;
    std::unordered_map<Id, Id> link_to;
    double drift = 0;
    double least_leverage = kInfinity;  // among its neighbours
  };
  // Links join vertices. A union takes over the vertex of one of its parts.
  struct Vertex {
    std::vector<Id> links;
    std::unique_ptr<Hub> hub;
    Id name;
  };

  template <class Body>
  void for_each_link(Id vertex, const Body& body);
  double cost_between(Id vertex, Id other) const;
  double key_of(const Hub& hub, double cost) const;
  void enter(Id vertex, Id link, Id other);
  void renew(Id vertex, Id link, Id other);
  Neighbor nearest_to_hub(Id vertex);
  void move_links(Id from, Id to, const Union& both);
  void merge_pair(const Merge& pair);

  std::vector<Merge> links_;  // `a` is kNone in one that has been cut
  std::vector<Id> versions_;  // by link; a heap's entry for an older one is void
  std::vector<double> weights_;
  Linkage linkage_;
  ClusterCenters* centers_;
  Team& team_;
  std::vector<Vertex> vertices_;
  std::vector<Id> vertex_of_;
  std::vector<Id> link_to_;  // during a merge, the union's link to each vertex
  std::vector<Id> popped_;
};

}  // namespace covey::hierarchy
