// Neighbours through a KD-tree. A pair that its coordinates (dbscan/layout.hpp) leave in doubt goes to the
// reference.
#pragma once

#include <cstdint>
#include <memory>

#include "dbscan/reach.hpp"
#include "dbscan/strategy.hpp"

namespace covey::density {

class TreeReach : public Reach {
 public:
  using Reach::Reach;

  /// For each row of `queries`, lowers `least[row]` to the least value among its neighbours in the tree.
  /// `by_position` holds the values, and `by_node` the least in each node.
  virtual void lower_to_neighbours(const Space& queries, const std::uint32_t* by_position,
                                   const std::uint32_t* by_node, std::uint32_t* least, Team& team) const = 0;
};

/// Null if no tree can hold `space`, which must outlive the result.
std::unique_ptr<TreeReach> make_tree_reach(const Space& space, double eps, const Strategy& strategy,
                                           Team& team);

}  // namespace covey::density
