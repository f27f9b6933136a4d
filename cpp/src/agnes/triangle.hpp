// The upper triangle of a matrix of costs, and the linkages that run on one with a single thread.
#pragma once

#include <vector>

#include "agnes/clusters.hpp"
#include "core/buffer.hpp"
#include "covey/agnes.hpp"

namespace covey::hierarchy {

/// One value for each pair i < j.
class Triangle {
 public:
  /// Refuses a matrix that cannot fit in memory.
  static void require_room(std::size_t size);
  explicit Triangle(std::size_t size);

  std::size_t size() const { return rows_.size(); }
  /// Indexed by j. Only j > i means anything, but there is room for the whole aligned blocks around those.
  double* row(std::size_t i) { return rows_[i]; }
  double* const* rows() { return rows_.data(); }

  /// Keeps only these rows and columns, which rise, and numbers them from 0.
  void keep(Span<Id> kept, Team& team);

 private:
  void lay_out(std::size_t size);

  Buffer<double> values_;
  std::vector<double*> rows_;
};

/// Any linkage but single. Returns the merges in the order in which they happen.
std::vector<Merge> merge_greedily(Triangle& costs, const std::vector<double>& weights, Linkage linkage,
                                  Team& team);

/// Single linkage by Prim's algorithm, whose merges need a stable sort. `rows[i][j]` is the cost for i < j,
/// and the `simd::kSlotBlock` values before each row but the first must be readable.
std::vector<Merge> span_by_prim(const double* const* rows, std::size_t size, Team& team);

}  // namespace covey::hierarchy
