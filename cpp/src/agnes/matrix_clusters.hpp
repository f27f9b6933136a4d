// Clusters with a matrix of costs that is too large for the cache, under a reducible linkage.
//
// Reading a column of a condensed matrix misses the cache at every row. So a round with many merges makes one
// pass over the rows instead: while a row is in the cache it takes all the round's merges, drops its dead
// entries and feeds the search for every cluster's nearest. Rounds with few merges do read columns.
#pragma once

#include <vector>

#include "agnes/clusters.hpp"
#include "agnes/formulas.hpp"
#include "agnes/triangle.hpp"

namespace covey::hierarchy {

class MatrixClusters final : public Clusters {
 public:
  MatrixClusters(Triangle costs, std::vector<double> weights, Linkage linkage, Team& team);

  std::size_t size() const override { return costs_.size(); }
  void find_nearest(Span<Id> queries, Neighbor* nearest) override;
  void merge(Span<Merge> pairs) override;
  bool knows_all_nearest() const override { return !known_.empty(); }

 private:
  // Rows and columns are numbered by slot. Dropping the dead renumbers the slots, and keeps their order.
  struct Pair : Union {
    Id a;
    Id b;
    const double* row_a;
  };

  template <Linkage Kind>
  void update_rows(std::size_t begin, std::size_t end);
  void update(std::size_t begin, std::size_t end);
  void sweep();
  void search_block(Id query, std::size_t begin, std::size_t end, Neighbor& nearest) const;

  Triangle costs_;
  Linkage linkage_;
  Team& team_;
  std::vector<Id> slot_of_;
  std::vector<Id> live_;  // slots, rising
  // By slot:
  std::vector<double*> rows_;
  std::vector<double> weights_;
  std::vector<Id> ids_;
  std::vector<Neighbor> known_;  // what the last sweep found, until the next merge
  std::vector<Pair> pairs_;      // the merges being applied, by rising b
};

}  // namespace covey::hierarchy
