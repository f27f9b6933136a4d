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
  /// Reads a condensed matrix.
  Distances(const DataView& condensed, bool allows_negative, Team& team);

  const Geometry& geometry() const { return geometry_; }
  /// Null unless the rows are dense and the metric is built in.
  const Space* coordinates() const { return space_ && space_->has_coordinates() ? &*space_ : nullptr; }

  /// Null unless the rows are sparse and the metric is a norm.
  const DataView* sparse_rows() const {
    return space_ && geometry_.has_norm() && !space_->has_coordinates() ? &space_->points() : nullptr;
  }

  std::size_t size() const { return picked_.empty() ? rows_ : picked_.size(); }
  /// From now on only these rows, which rise, exist, and they are numbered from 0. Empty picks all the rows.
  void pick(std::vector<Id> rows) { picked_ = std::move(rows); }
  /// The row of the input that a picked row is.
  Id source_of(std::size_t row) const { return picked_.empty() ? static_cast<Id>(row) : picked_[row]; }

  /// Given float64 distances where they lie, as `span_by_prim` takes them, or nothing if they are not like
  /// that.
  std::vector<const double*> rows_in_place() const;

  /// A shape of tile that is efficient, and takes a few milliseconds at most.
  std::size_t tile_rows() const { return tiles_ ? tiles_->tile_rows() : is_condensed_ ? 4 : 16; }
  std::size_t tile_cols() const { return tiles_ ? tiles_->tile_cols() : 2048; }

  /// Writes a tile whose rows are `stride` apart. Only the entries with i < j mean anything.
  void write(RowRange from, RowRange to, double* out, std::size_t stride, std::size_t worker);

  /// Passes every pair to `body`, in parallel. One worker gets all of a row's runs, in order.
  void for_each_run(const Run& body);

 private:
  void write_source(RowRange from, RowRange to, double* out, std::size_t stride, std::size_t worker);
  void read_given(std::size_t i, RowRange to, double* out) const;
  void check_condensed(double least);

  Team& team_;
  Geometry geometry_;
  std::optional<Space> space_;
  std::optional<PairTiles> tiles_;
  DataView given_;  // square or condensed distances, when there are no tiles
  bool is_condensed_ = false;
  std::size_t rows_;
  std::vector<Id> picked_;
  PerWorker<PairTiles::Scratch> scratch_;
};

}  // namespace covey::hierarchy
