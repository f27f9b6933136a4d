// Single linkage is the minimum spanning tree (Gower and Ross 1969), found here by Borůvka's rounds: each
// group of joined points takes its cheapest edge to another.
//
// Every point has a short list of neighbours and a bound for the rest. The lists settle most edges, and only
// a point whose bound is below the best listed edge of its group needs another search.
#pragma once

#include <atomic>
#include <vector>

#include "agnes/box_tree.hpp"
#include "agnes/clusters.hpp"
#include "agnes/coordinates.hpp"
#include "core/buffer.hpp"

namespace covey::hierarchy {

/// Both return the tree's edges in no order, with reduced distances for costs.

/// The points must be in the tree's order, under the Euclidean, Manhattan or Chebyshev norm.
std::vector<Merge> span_by_tree(const Coordinates& points, BoxTree& tree, Team& team);
/// For the Euclidean norm. It reorders the points.
std::vector<Merge> span_by_screen(Coordinates& points, Team& team);

/// The state that those share. A round is `survey`, the caller's searches, and `join`.
class Forest {
 public:
  /// Points are handled in blocks of this many.
  static constexpr std::size_t kBlock = 4096;

  Forest(std::size_t size, Team& team);

  std::size_t size() const { return size_; }
  std::size_t groups() const { return sizes_.size(); }
  /// Groups are numbered from 0. The last point's goes on to a multiple of 16.
  const Id* group() const { return group_.data(); }

  /// Finds each group's cheapest listed edge. `next(point)` gives the first neighbour on a point's list that
  /// is in another group. It is asked when the last answer no longer is, or with `anew` for every point.
  template <class Next>
  void survey(bool anew, const Next& next) {
    forget_edges();
    team_.for_blocks({size_, kBlock}, [&](std::size_t begin, std::size_t end, std::size_t) {
      Id spent[kBlock];
      const std::size_t count = list_spent(anew, begin, end, spent);
      for (std::size_t i = 0; i < count; ++i) {
        const Neighbor head = next(spent[i]);
        head_[spent[i]] = head.id;
        head_cost_[spent[i]] = head.cost;
      }
      lower_listed_costs(begin, end);
    });
    propose_listed_edges();
  }

  double listed_cost(Id group) const { return listed_costs_[group].load(std::memory_order_relaxed); }

  /// The largest group need not take an edge, which spares its points a search.
  Id largest_group() const { return largest_; }

  /// Offers another edge for the group of `edge.a`, from the task for that point's block.
  void propose(const Merge& edge) { proposals_[edge.a / kBlock].push_back(edge); }

  /// Joins each group along its cheapest edge, except the largest and those that `waits` marks, if not empty.
  void join(const std::vector<char>& waits);

  std::vector<Merge> edges;

 private:
  void forget_edges();
  std::size_t list_spent(bool anew, std::size_t begin, std::size_t end, Id* spent) const;
  void lower_listed_costs(std::size_t begin, std::size_t end);
  void propose_listed_edges();

  Team& team_;
  std::size_t size_;
  Buffer<Id> group_;
  Buffer<Id> head_;
  Buffer<double> head_cost_;
  std::vector<Buffer<Merge>> proposals_;  // by block
  // By group:
  Buffer<Id> sizes_;
  Buffer<std::atomic<double>> listed_costs_;
  Id largest_ = 0;
};

}  // namespace covey::hierarchy
