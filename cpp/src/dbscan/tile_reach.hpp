// Neighbours by comparing every pair: for sparse rows, missing values and custom metrics, which no tree can
// hold.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "dbscan/reach.hpp"
#include "search/pair_tiles.hpp"

namespace covey::density {

/// Finds the pairs within eps among the rows of two spaces, which must outlive it.
class PairFinder {
 public:
  PairFinder(const Space& from, const Space& to, double eps, Team& team);

  /// Calls `found(row, first, mask)` for neighbours of a row of `from` among the 32 rows of `to` from
  /// `first`.
  void find(RowRange from, RowRange to, PairTiles::Scratch& scratch,
            const std::function<void(std::size_t, std::size_t, Mask)>& found) const;

 private:
  const Space& from_;
  const Space& to_;
  double eps_;
  PairTiles tiles_;
  double inner_;  // reduced distances, between which the reference decides
  double outer_;
};

std::unique_ptr<Reach> make_tile_reach(const Space& space, double eps, Team& team);

}  // namespace covey::density
