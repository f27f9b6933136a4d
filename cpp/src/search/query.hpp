// What the functions of covey/centers.hpp share: checked points and centres.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "core/checks.hpp"
#include "core/team.hpp"
#include "covey/centers.hpp"
#include "search/points.hpp"
#include "search/sparse_centers.hpp"

namespace covey {

/// Dense rows are not checked up front: the query meets any bad value, which saves a pass.
class Query {
 public:
  Query(const DataView& data, const Centers& centers, const Execution& execution)
      : team_(execution),
        centers_(checked(data, centers.rows)),
        points_(data, centers.metric, team_),
        is_cosine_(centers.metric == CenterMetric::cosine) {
    if (!is_cosine_ && data.is_sparse()) check_values(data, team_);
    if (!has_contiguous_rows(centers_)) centers_ = wide_centers();
  }

 protected:
  const Matrix<double>& wide_centers() {
    if (wide_.rows == 0) wide_ = checked_copy(centers_, "cluster_centers_");
    return wide_;
  }

  SparseCenters sparse_centers(SparseCenters::Use use) {
    SparseCenters centers(centers_, use);
    centers.refresh(points_.rows() * points_.values_per_row(), team_);
    return centers;
  }

  /// `cost` is that of a distance, relative to the screen's.
  Blocks blocks(std::size_t cost) const {
    const std::size_t per_row = (points_.values_per_row() + 8) * (cost * centers_.rows() + 32) / 16;
    // A search of dense rows polls within a block, so it can afford longer ones.
    const bool is_dense_search = cost == 1 && !points_.data.is_sparse();
    const std::size_t rows = is_dense_search ? points_.blocks(per_row).size : rows_per_task(per_row);
    return {points_.rows(), round_up(rows, cost == 1 ? 128 : 32)};
  }

  Team team_;
  DataView centers_;  // with contiguous rows
  ScaledPoints points_;
  bool is_cosine_;

 private:
  static DataView checked(const DataView& data, const DataView& centers) {
    check_shape(data);
    // Against sparse rows, a pass over the centres is much of the work, and SparseCenters makes one anyway.
    (data.is_sparse() ? check_matrix_shape : check_matrix)(centers, "cluster_centers_");
    check_same_columns(data, centers);
    require(centers.rows() <= std::numeric_limits<std::int32_t>::max(), "There are too many centres.");
    return centers;
  }

  Matrix<double> wide_;
};

}  // namespace covey
