// Rectangles of the matrix of pairwise distances, computed on demand.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "core/buffer.hpp"
#include "search/frame.hpp"
#include "search/panels.hpp"
#include "search/space.hpp"
#include "search/sparse_tiles.hpp"

namespace covey {

/// Float64 distances under any metric, from the rows of one space to the rows of another or of the same.
/// Both, and the team, must outlive it. Precomputed and custom distances come from `from` alone.
class PairTiles {
 public:
  /// One for each worker.
  struct Scratch {
    Buffer<double> from, to, panel, edge, tile;
  };

  PairTiles(const Space& from, const Space& to, Team& team, Rounding rounding = Rounding::reference);

  /// Writes `from.size()` rows of `to.size()` reduced distances, `stride` apart. For sparse rows see
  /// SparseTiles.
  void reduced(RowRange from, RowRange to, double* out, std::size_t stride, Scratch& scratch) const;

  /// The same, as the metric's distances.
  void distances(RowRange from, RowRange to, double* out, std::size_t stride, Scratch& scratch) const;

  /// Calls `body(rows, columns, reduced)` for each tile of a rectangle, with its values in C order.
  template <class Body>
  void for_each_tile(RowRange from, RowRange to, Scratch& scratch, const Body& body) const {
    for_each_tile(from, to, [&](RowRange rows, RowRange columns) {
      scratch.tile.resize(rows.size() * columns.size());
      reduced(rows, columns, scratch.tile.data(), columns.size(), scratch);
      body(rows, columns, scratch.tile.data());
    });
  }

  /// The same, computing nothing.
  template <class Body>
  void for_each_tile(RowRange from, RowRange to, const Body& body) const {
    for (std::size_t left = to.begin; left < to.end; left += tile_cols()) {
      for (std::size_t top = from.begin; top < from.end; top += tile_rows()) {
        body(RowRange{top, std::min(from.end, top + tile_rows())},
             RowRange{left, std::min(to.end, left + tile_cols())});
        team_.poll();
      }
    }
  }

  /// A shape of tile that is efficient, and takes a few milliseconds at most.
  std::size_t tile_rows() const;
  std::size_t tile_cols() const;

 private:
  void from_coordinates(RowRange from, RowRange to, double* out, std::size_t stride, Scratch& scratch) const;
  void from_matrix(RowRange from, RowRange to, double* out, std::size_t stride) const;
  void from_function(RowRange from, RowRange to, double* out, std::size_t stride, Scratch& scratch) const;
  void from_pair_function(RowRange from, RowRange to, double* out, std::size_t stride,
                          Scratch& scratch) const;

  const Space& from_;
  const Space& to_;
  Team& team_;
  Rounding rounding_;
  std::unique_ptr<SparseTiles> sparse_;
};

/// A custom metric's distance for rows `i` and `j`, unless it is NaN.
double checked_distance(double distance, std::size_t i, std::size_t j);

/// Float32 bounds on squared Euclidean distances in a frame, several times as fast as PairTiles.
class ScreenedTiles {
 public:
  /// Packs the rows that tiles run across. A row whose norm is not below `simd::kLargestScreenNorm`, on
  /// either side, gets meaningless bounds. Given a team, it works in parallel.
  void assign(const simd::FramedRows& rows, std::size_t count, std::size_t cols, const Frame& frame,
              Team* team = nullptr);

  /// Packs one of those rows again, after it has changed.
  void update(const simd::FramedRows& rows, std::size_t count, std::size_t row);

  /// Writes, `stride` apart, a lower bound for each of `count` rows against each packed row in `to`, which
  /// begins at a multiple of `simd::kMaxLanes`. It may fill each row of `out` up to such a multiple.
  void lower_bounds(const simd::FramedRows& rows, std::size_t count, RowRange to, float* out,
                    std::size_t stride) const;

 private:
  Buffer<float> panels_;
  std::size_t cols_ = 0;
  float error_ = 0;
};

}  // namespace covey
