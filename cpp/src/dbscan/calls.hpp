// DBSCAN under a metric that is a function of two rows, where nothing matters but the number of calls.
//
// No pair is measured twice, and none whose answer could change nothing. If the metric obeys the triangle
// inequality, neighbours differ by at most eps in their distances to any third row. So the distances to a
// few far-flung *pivots* serve as coordinates, in which a KD-tree rules out most pairs (Micó, Oncina and
// Vidal 1994).
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "core/weights.hpp"
#include "covey/kd_tree.hpp"
#include "search/space.hpp"

namespace covey::density {

class Caller {
 public:
  /// The space must outlive it.
  Caller(const Space& space, double eps, Team& team);

  /// A leader for each row.
  Buffer<std::uint32_t> leaders(const Weights& weights, std::size_t min_samples, Team& team) const;

  /// For each query, lowers `least[row]` to the least of the `values` of its neighbours.
  void lower_to_neighbours(const Space& queries, const std::vector<std::uint32_t>& values,
                           std::uint32_t* least, Team& team) const;

 private:
  using Rows = std::vector<std::uint32_t>;

  void choose_pivots(Team& team);
  void for_each_query(const Space& queries, Team& team,
                      const std::function<void(std::uint32_t, const Rows&)>& body) const;

  const Space& space_;
  double eps_;
  Rows pivots_;
  Matrix<double> places_;  // each row's distances to the pivots
  double reach_ = 0;       // eps, with room for the function's rounding
  std::optional<KdTree> tree_;
};

}  // namespace covey::density
