// What a tree holds: the cheapest coordinates that decide nearly every pair.
//
// They are float32 unless the extent of float64 data dwarfs eps or the metric has no fast norm, and for wide
// data they may be only a few principal axes.
#pragma once

#include <optional>
#include <vector>

#include "dbscan/judge.hpp"
#include "dbscan/projection.hpp"
#include "dbscan/strategy.hpp"

namespace covey::density {

/// All the coordinates of a space, and the shell for exact arithmetic on them.
struct Placement {
  Located located;
  bool is_rounded;
  std::optional<Stretch> stretch;
  Shell shell;
};

/// Empty if no tree can hold the space.
std::optional<Placement> place(const Space& space, double eps, Team& team);

/// The tree's coordinates are the space's, less an origin or projected. `shell` is for them.
template <class T>
struct Layout {
  FlatTree<T> tree;
  Shell shell;
  Shell query_shell;  ///< for float64 queries
  std::vector<double> origin;
  std::optional<Projection> projection;
};

/// Empty if float32 would leave too many doubts. The tree may take over the placement's coordinates.
std::optional<Layout<float>> float32_layout(Placement& placed, const Strategy& strategy, Team& team);

}  // namespace covey::density
