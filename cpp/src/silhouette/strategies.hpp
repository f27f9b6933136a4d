// The ways to find each row's mean distances to the clusters. They agree but for rounding.
#pragma once

#include <optional>

#include "search/space.hpp"
#include "silhouette/clusters.hpp"

namespace covey::silhouette {

class Centroids;
class SortedRows;

/// For squared Euclidean and cosine distances, whose mean is the distance to a centroid plus the cluster's
/// variance. No pair of rows is visited.
Standings from_moments(const Space& space, const Clusters& clusters, Team& team);

/// Measures a row only against the clusters whose centroids do not rule them out.
Standings from_near_clusters(const SortedRows& sorted, const Centroids& centroids, Team& team);

/// About how many pairs a row costs that strategy, judged from a few rows.
double near_pairs_per_row(const SortedRows& sorted, const Centroids& centroids, Team& team);

/// Measures each pair once, and keeps a sum for every row and cluster.
Standings from_each_pair(const SortedRows& sorted, Team& team);

/// The same for long rows under the Euclidean metric, with half the arithmetic and a second copy of the rows.
Standings from_expanded_squares(const SortedRows& sorted, Team& team);

/// Each pair once, under any metric.
Standings from_each_tile(const Space& space, const Clusters& clusters, Team& team);

/// Measures each pair from both sides, and so needs no such table.
Standings from_whole_rows(const Space& space, const Clusters& clusters, Team& team);

/// Reads precomputed distances, which need not be symmetric.
Standings from_matrix(const DataView& distances, const Clusters& clusters, Team& team);

enum class Strategy { near_clusters, each_pair, expanded_squares, each_tile, whole_rows };

/// `silhouette_samples`, for tests to force a strategy. The first three need `SortedRows::serves`, and the
/// third the Euclidean metric.
std::vector<double> samples(const DataView& points, Span<std::int32_t> labels, const Metric& metric,
                            const Execution& execution, std::optional<Strategy> forced);

}  // namespace covey::silhouette
