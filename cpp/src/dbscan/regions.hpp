// DBSCAN over machines: space is cut into regions, each is clustered with its halo, and clusters that share a
// core are joined (the plan of MR-DBSCAN: He, Tan, Luo, Feng and Fan 2014).
//
// The halo has two layers, each eps deep. The inner one holds every neighbour of the region's own rows, and
// the outer one settles which of those are cores. A row of the outer layer may miss neighbours, but if it
// is a core even so, it is one in the whole data. So every link that a region finds is true, and every link
// from one of its own rows is found.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "covey/execution.hpp"
#include "covey/metric.hpp"
#include "covey/views.hpp"

namespace covey::density {

/// A KD-tree over the metric's coordinates, with a row for each region. Regions `a` up to `b` divide at their
/// middle `m`, and row `m` holds the axis and the value of that cut. `sample` decides where the cuts go.
Matrix<double> cut_space(const DataView& sample, const Metric& metric, double eps, std::size_t regions,
                         const Execution& execution);

/// Each row's copies, in the order of their regions and then of the rows.
struct Copies {
  std::vector<std::int64_t> rows;
  std::vector<std::int32_t> regions;
  std::vector<std::uint8_t> is_own;     ///< false in a halo
  std::vector<std::uint8_t> is_shared;  ///< whether the row has other copies
};

/// Sends each row to its own region, and to those within `layers` times eps of it.
Copies route_rows(const DataView& points, const Metric& metric, double eps, const Matrix<double>& cuts,
                  std::size_t layers, const Execution& execution);

struct JoinedClusters {
  std::vector<std::int64_t> leaders;  ///< rising
  std::vector<std::int32_t> labels;   ///< one for each
};

/// Core `cores[i]` is in a region's cluster whose first core is `leaders[i]`. Cores are any numbers that
/// order as the rows do. Joins the clusters that share a core, and numbers them by their first cores.
JoinedClusters join_clusters(Span<std::int64_t> cores, Span<std::int64_t> leaders,
                             const Execution& execution);

}  // namespace covey::density
