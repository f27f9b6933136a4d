// A float64 working copy of the rows' coordinates.
#pragma once

#include <vector>

#include "agnes/clusters.hpp"
#include "agnes/distances.hpp"
#include "core/buffer.hpp"
#include "search/duplicates.hpp"

namespace covey::hierarchy {

struct Coordinates {
  /// Copies the picked rows of `distances`, which must have coordinates. `row_weights` may be empty.
  Coordinates(const Distances& distances, std::vector<double> row_weights, Team& team);

  std::size_t size() const { return rows.size(); }
  const double* operator[](std::size_t point) const { return values.data() + point * dims; }
  MatrixView<double> view() const { return {values.data(), size(), dims}; }
  double weight(std::size_t point) const { return weights.empty() ? 1 : weights[point]; }

  /// The reduced distance between two points.
  double reduced(Id a, Id b) const {
    return squared_ != nullptr ? squared_((*this)[a], (*this)[b], dims)
                               : geometry.reduced((*this)[a], (*this)[b], dims);
  }

  /// Keeps the first of equal points, with the weight of them all. Call it before the points are reordered.
  Duplicates collapse_duplicates(Team& team);

  /// Point `order[i]` becomes point i.
  void reorder(const Buffer<Id>& order, Team& team);
  /// The same, for a caller that moves the values itself.
  void reorder_all_but_values(const Buffer<Id>& order, Team& team);

  const Geometry& geometry;
  std::size_t dims;
  Buffer<double> values;
  std::vector<double> weights;  ///< empty for all ones
  Buffer<Id> rows;              ///< the picked row that each point is

 private:
  double (*squared_)(const double*, const double*, std::size_t) = nullptr;  // a kernel, for many columns
};

}  // namespace covey::hierarchy
