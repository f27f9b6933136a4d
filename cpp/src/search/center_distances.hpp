// Float64 distances from points of any kind to fixed centres, for the passes that need values, not just
// labels.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "core/buffer.hpp"
#include "core/team.hpp"
#include "core/weights.hpp"
#include "search/points.hpp"
#include "search/sparse_centers.hpp"

namespace covey {

class CenterDistances {
 public:
  struct Scratch {
    Buffer<float> floats;
    Buffer<double> doubles, scales, lanes;
    SparseRow row;
  };

  /// `centers` must outlive this. Set `against_all` if `nearest_two` will see most of the rows.
  CenterDistances(const Points& points, const Matrix<double>& centers, Team& team, bool against_all = false);

  /// Blocks that suit one distance a row.
  Blocks blocks() const { return points_.blocks(2 * points_.values_per_row() + 16); }

  /// The squared distance from row `first + picks[i]` to centre `labels[i]`.
  /// Null `picks` take the rows in order, and null `labels` the first centre.
  void to_own(std::size_t first, const std::uint32_t* picks, std::size_t count, const std::int32_t* labels,
              double* out, Scratch& scratch) const;

  /// The same for every row.
  Buffer<double> to_own(const std::int32_t* labels, Team& team) const;

  /// The weighted sum of those.
  double inertia(const std::int32_t* labels, const Weights& weights, Team& team) const;

  /// The most rows that `nearer_of_pair` takes. Fewer are better for long rows, which should stay in the
  /// cache.
  static constexpr std::size_t kLargestPairBatch = 256;
  std::size_t pair_batch() const {
    return std::clamp<std::size_t>(16384 / points_.values_per_row(), 16, kLargestPairBatch);
  }

  /// For the same rows: 0 if the reference puts centre `labels[i]` at least as near as the next centre, else
  /// 1; and at most how much nearer the nearer one is. Both have room for kLargestPairBatch values.
  void nearer_of_pair(std::size_t first, const std::uint32_t* picks, std::size_t count,
                      const std::int32_t* labels, std::int32_t* sides, double* leads, Scratch& scratch) const;

  /// The nearest two centres of rows `begin` to `end`.
  void nearest_two(std::size_t begin, std::size_t end, simd::ExactNearest* out, Scratch& scratch) const;

 private:
  double reference(std::size_t row, std::size_t center, Scratch& scratch) const;

  Points points_;
  const Matrix<double>& centers_;
  SparseCenters sparse_;
};

}  // namespace covey
