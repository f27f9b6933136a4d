// Boxes over points that may move and vanish, sixteen to a node (see simd/box_kernels.hpp).
//
// The points are in the order of a KD-tree, and each level here stands for four of its levels.
#pragma once

#include <vector>

#include "agnes/clusters.hpp"
#include "agnes/coordinates.hpp"
#include "core/buffer.hpp"
#include "simd/box_kernels.hpp"

namespace covey::hierarchy {

class BoxTree {
 public:
  BoxTree(const MatrixView<double>& points, Team& team);

  const simd::BoxLevels& view() const { return view_; }
  std::size_t leaves() const { return blocks(0); }

  /// The row of the points at each position.
  const Buffer<Id>& order() const { return order_; }

  /// Puts the points that the tree was built on into its order.
  void sort(Coordinates& points, Team& team);

  /// Takes one leverage for each position.
  void set_leverages(Buffer<double> leverages);

  /// Takes one group for each position, and more up to the end of the last leaf. They must outlive their use.
  void set_groups(const Id* groups, Team& team);

  /// Boxes only grow, so the tree gets looser with each change.
  void move(std::size_t position, const double* point, double leverage);
  void remove(std::size_t position) { levels_[0].low[corner_of(position)] = kInfinity; }

 private:
  struct Level {
    Buffer<double> low;
    Buffer<double> high;  // Coordinates have none.
    Buffer<double> leverage;
    Buffer<Id> group;
  };

  std::size_t corner_of(std::size_t entry) const {
    return entry / simd::kFanOut * simd::kFanOut * view_.cols + entry % simd::kFanOut;
  }
  std::size_t blocks(std::size_t level) const {
    return levels_[level].low.size() / (simd::kFanOut * view_.cols);
  }
  void enclose(std::size_t level, std::size_t block, std::size_t count);

  Buffer<Id> order_;
  std::vector<Level> levels_;
  std::vector<simd::BoxLevel> level_views_;
  simd::BoxLevels view_{};
};

}  // namespace covey::hierarchy
