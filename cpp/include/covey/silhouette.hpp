// The silhouette (Rousseeuw 1987), exact and in linear memory.
//
// Let a be a row's mean distance to the other rows of its cluster, and b the least of its mean distances to
// the other clusters. Its silhouette is (b - a) / max(a, b), or 0 if it is alone in its cluster.
#pragma once

#include <cstdint>
#include <vector>

#include "covey/execution.hpp"
#include "covey/metric.hpp"
#include "covey/views.hpp"

namespace covey {

/// Each row's silhouette, from -1 to 1. Every distinct label, -1 too, is a cluster, and there must be from 2
/// to `rows - 1` of them. Here what a sparse precomputed matrix leaves out counts as 0.
std::vector<double> silhouette_samples(const DataView& points, Span<std::int32_t> labels,
                                       const Metric& metric = {}, const Execution& execution = {});

/// The mean of `silhouette_samples`.
double silhouette_score(const DataView& points, Span<std::int32_t> labels, const Metric& metric = {},
                        const Execution& execution = {});

}  // namespace covey
