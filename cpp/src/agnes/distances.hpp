// The reduced distances between the rows of the input, whatever form it takes, a tile at a time.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "agnes/clusters.hpp"
#include "search/pair_tiles.hpp"

namespace covey::hierarchy {

class Distances {
 public:
  /// Gets the distances from row `i` to the rows in `to`, which all come after it.
  using Run = std::function<void(std::size_t i, RowRange to, const double* reduced, std::size_t worker)>;

  Distances(const DataView& points, const Metric& metric, Team& team);
  /// Reads a condensed matrix. Its values are checked as they are read.
  Distances(const DataView& condensed, bool allows_negative, Team& team);

  const Geometry& geometry() const { return geometry_; }
  /// Null unless the rows are dense and the metric is built in.
  const Space* coordinates() const { return space_ && space_->has_coordinates() ? &*space_ : nullptr; }

  std::size_t size() const { return picked_.empty() ? rows_ : picked_.size(); }
  /// From now on only these rows, which rise, exist, and they are numbered from 0. Empty picks all the rows.
  void pick(std::vector<Id> rows) { picked_ = std::move(rows); }
  /// The row of the input that a picked row is.
  Id source_of(std::size_t row) const { return picked_.empty() ? static_cast<Id>(row) : picked_[row]; }

  /// Writes a tile whose rows are `stride` apart. Only the entries with i < j mean anything.
  void write(RowRange from, RowRange to, double* out, std::size_t stride, std::size_t worker);

  /// Passes every pair to `body`, in parallel. One worker gets all of a row's runs, in order.
  void for_each_run(const Run& body);

 private:
  void write_source(RowRange from, RowRange to, double* out, std::size_t stride, std::size_t worker);
  void check(std::size_t i, RowRange to, const double* values) const;

  Team& team_;
  Geometry geometry_;
  std::optional<Space> space_;
  std::optional<PairTiles> tiles_;
  DataView given_;  // square or condensed distances, when there are no tiles
  bool is_condensed_ = false;
  double least_allowed_ = -kInfinity;
  std::size_t rows_;
  std::vector<Id> picked_;
  PerWorker<PairTiles::Scratch> scratch_;
};

}  // namespace covey::hierarchy
