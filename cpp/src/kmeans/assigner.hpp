// The assignment step of Lloyd's algorithm. Each strategy has a file of its own, and all give the labels of
// float64 brute force.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "core/team.hpp"
#include "core/weights.hpp"
#include "covey/views.hpp"
#include "kmeans/totals.hpp"
#include "search/flat_tree.hpp"
#include "search/points.hpp"

namespace covey {

/// Serves one run. What it is made from must outlive it.
class Assigner {
 public:
  virtual ~Assigner() = default;

  /// Labels the rows by the present centres. The rows that change cluster move in `totals`, if that is not
  /// null.
  virtual void assign(ClusterTotals* totals) = 0;

  /// Call this between two assignments, with the squared distance that each centre has moved.
  virtual void centers_moved(const std::vector<double>& squared_moves) = 0;

  /// The latest labels in row order, perhaps followed by padding. A finished run may move them out.
  virtual std::vector<std::int32_t>& labels() = 0;
};

/// For dense rows: skips rows and groups of centres by bounds on their distances.
std::unique_ptr<Assigner> bounds_assigner(const Points& points, const Weights& weights,
                                          const Matrix<double>& centers, Team& team);

/// For long, dense rows: skips single centres by bounds. `elkan_set_size` must be at most simd::kLargestSet.
/// Tests force sketches (see search/sketcher.hpp) of `sketch_cols` values, or none.
std::unique_ptr<Assigner> elkan_assigner(const Points& points, const Weights& weights,
                                         const Matrix<double>& centers, Team& team,
                                         std::optional<std::size_t> sketch_cols = {});

/// Whether it keeps the rows rounded to 16 bits, or else rounds those in doubt afresh each round.
bool elkan_keeps_copy(const Points& points, std::size_t centers);

/// How many centres have to share each of its bounds, for these to fit in memory.
std::size_t elkan_set_size(const Points& points, std::size_t centers);

/// The blocks of rows that these two summarise.
Blocks assignment_blocks(std::size_t rows, std::size_t centers, std::size_t cols);

/// For dense rows and two centres.
std::unique_ptr<Assigner> pair_assigner(const Points& points, const Weights& weights,
                                        const Matrix<double>& centers, Team& team);

constexpr std::size_t kMostBoxColumns = 3;

/// For the rows of a KD-tree with up to kMostBoxColumns columns: skips whole boxes.
template <class T>
std::unique_ptr<Assigner> box_assigner(const FlatTree<T>& tree, const Weights& weights,
                                       const Matrix<double>& centers, Team& team);

/// For sparse rows.
std::unique_ptr<Assigner> sparse_assigner(const Points& points, const Weights& weights,
                                          const Matrix<double>& centers, Team& team);

}  // namespace covey
