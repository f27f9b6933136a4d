// A first step for dense data in up to three columns, which settles most rows without comparing them.
//
// Cells are so small that any two rows in touching cells are neighbours. A cell is *heavy* if it and those
// that it touches hold `min_samples` rows, which makes its rows cores, and heavy cells that touch form a
// *patch* of one cluster. Where every row in reach of a cell is in that cell's own patch, its rows can affect
// nothing else. Only the others are *kept* for the tree.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "dbscan/passes.hpp"
#include "dbscan/strategy.hpp"

namespace covey::density {

class Grid {
 public:
  /// Empty unless a grid is safe, and spares the tree enough rows.
  static std::optional<Grid> thin(const Space& space, const DbscanOptions& options, const Strategy& strategy,
                                  Team& team);

  MatrixView<double> kept_points() const { return {kept_points_.data(), kept_rows_.size(), cols_}; }
  /// For each kept row, whether it is known to be a core.
  const std::vector<char>& kept_cores() const { return kept_cores_; }

  /// Joins the clusters of the kept cores through the patches, and turns their leaders into rows of the
  /// input.
  void merge_leaders(const Reach& reach, Leaders& leaders, Team& team);

  /// The leader of every row, given those of the kept rows.
  Buffer<std::uint32_t> all_leaders(const Buffer<std::uint32_t>& kept_leaders, Team& team) &&;

 private:
  Grid() = default;
  void keep_rows(const DataView& points, const Buffer<char>& is_kept, Team& team);

  std::size_t cols_ = 0;
  Buffer<std::uint32_t> cells_;   // by row
  Buffer<std::int32_t> patches_;  // by cell: the patch's first cell, or 0 for none
  Leaders patch_leaders_;         // by first cell
  Buffer<std::uint32_t> kept_rows_;
  Buffer<double> kept_points_;
  std::vector<char> kept_cores_;
};

}  // namespace covey::density
