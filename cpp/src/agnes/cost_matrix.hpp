// Filling the matrix of costs.
#pragma once

#include <vector>

#include "agnes/summaries.hpp"
#include "agnes/triangle.hpp"

namespace covey::hierarchy {

/// Between rows that have no coordinates. Precomputed distances are squared for the linkages that use
/// centres.
Triangle row_costs(Distances& distances, Linkage linkage, Team& team);

/// Between points, which is quicker than the above.
Triangle point_costs(const Coordinates& points, Linkage linkage, Team& team);

/// Between the named clusters, from all the pairs of their points, none of which is stored.
Triangle cluster_costs(const Coordinates& points, const Members& members, const std::vector<Id>& names,
                       Team& team);

/// Turns squared distances between weighted points into Ward's costs.
void apply_ward_weights(Triangle& costs, const std::vector<double>& weights, Team& team);

}  // namespace covey::hierarchy
