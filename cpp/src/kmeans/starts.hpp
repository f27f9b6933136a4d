// The centres that a run of k-means starts from.
#pragma once

#include <cstddef>
#include <optional>

#include "core/random.hpp"
#include "core/team.hpp"
#include "core/weights.hpp"
#include "covey/kmeans.hpp"
#include "search/points.hpp"

namespace covey {

/// The caller's centres, checked, and under cosine scaled to unit length.
Matrix<double> given_start(const DataView& start, const Points& points, std::size_t n_clusters);

/// The same, if the options give centres or a function that makes them.
std::optional<Matrix<double>> given_start(const KMeansOptions& options, const Points& points);

Matrix<double> drawn_start(KMeansInit init, const Points& points, const Weights& weights,
                           std::size_t n_clusters, bool reports_progress, Random& random, Team& team);

/// The centres of sparse rows can take gigabytes, too many to fill between two polls. So they start as a
/// matrix without rows, and grow.
Matrix<double> room_for_centers(std::size_t count, std::size_t cols);
void append_centers(const Matrix<double>& more, Matrix<double>& centers, Team& team);

}  // namespace covey
