// A way out of the local optima of Lloyd's algorithm: breathing k-means (Fritzke 2020).
//
// A breath adds a few centres to the clusters with the largest errors, runs Lloyd's algorithm, removes the
// same number where they are missed least, and runs it again. A breath that does not lower the inertia makes
// the next one shallower, until none is left.
#pragma once

#include "core/team.hpp"
#include "covey/kmeans.hpp"
#include "kmeans/lloyd.hpp"

namespace covey {

/// The best result met on the way from `start`, which is one of them.
KMeansResult refine(KMeansResult start, Lloyd& lloyd, Team& team);

}  // namespace covey
