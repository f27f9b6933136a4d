// Settles the pairs that a tree's coordinates leave in doubt.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "core/buffer.hpp"
#include "dbscan/reach.hpp"
#include "dbscan/shell.hpp"
#include "search/row_copy.hpp"
#include "search/stretch.hpp"

namespace covey::density {

/// A space with its coordinates at hand.
class Located {
 public:
  /// A copy is float32 if `is_rounded`, which moves each row by up to 2^-24 of its length.
  Located(const Space& space, bool is_rounded, const std::optional<Stretch>& stretch, Team& team);

  const Space& space() const { return *space_; }
  const DataView& coordinates() const { return coordinates_; }

  void make_rows_contiguous(Team& team);
  /// Frees the coordinates, if they are a copy.
  void release();
  /// The same, but a float32 copy goes to the caller.
  Buffer<float> take_floats() { return std::move(floats_); }

 private:
  const Space* space_;
  Buffer<float> floats_;
  Buffer<double> doubles_;
  RowCopy copy_;
  DataView coordinates_;
};

class Judge {
 public:
  /// Given a `screen`, it first tries each pair on all the coordinates, whose rows must be contiguous.
  Judge(double eps, std::optional<Shell> screen, std::optional<Stretch> stretch)
      : eps_(eps), screen_(screen), stretch_(std::move(stretch)) {}

  const std::optional<Stretch>& stretch() const { return stretch_; }

  /// Clears the doubtful bits of the worker's scan that are not neighbours, and drops rows left with none.
  /// `from_rows` and `to_rows` give the row in each lane.
  void settle(const Located& from, const std::uint32_t* from_rows, const Located& to,
              const std::uint32_t* to_rows, Worker& worker) const;

 private:
  double eps_;
  std::optional<Shell> screen_;
  std::optional<Stretch> stretch_;
};

}  // namespace covey::density
