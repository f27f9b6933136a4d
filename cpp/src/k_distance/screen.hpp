// Euclidean k-distances of wide rows, nearly all in float32.
//
// The screen gives a lower bound for each pair, and an upper bound follows from it. A row keeps the others
// whose lower bounds are within its k-th least upper bound. In the end those that are surely nearer than the
// k-th are only counted, which leaves one or two to measure exactly.
#pragma once

#include <cstdint>
#include <vector>

#include "search/least_values.hpp"
#include "search/pair_tiles.hpp"

namespace covey::k_distance {

/// The rows in float32, shared by every search.
struct Screen {
  Screen(const Space& given, Team& team);

  const Space& space;
  Frame frame;
  FramedBuffer storage;
  simd::FramedRows rows;
  ScreenedTiles tiles;
};

/// The candidates of some rows. What it measures goes to `exact`, whose lists are numbered from the first
/// row.
class ScreenedLists {
 public:
  struct Scratch {
    Buffer<float> bounds;
    Buffer<std::uint32_t> words;
    Buffer<double> rows;
  };

  ScreenedLists(const Screen& screen, RowRange rows, std::size_t length, LeastValues& exact);

  /// Offers each pair to its row, and to its column too if `is_mirrored`. It does nothing, and returns false,
  /// if float32 cannot tell much of the tile apart.
  bool offer(RowRange rows, RowRange columns, bool is_mirrored, Scratch& scratch);

  /// To be called for rows whose exact lists have been offered a tile.
  void note_exact(RowRange rows);

  /// Leaves in a row's exact list what makes its greatest value right.
  void finish(std::size_t row, Scratch& scratch);

 private:
  /// A lower bound's bits and then a row's, which as a double order by the bound.
  using Candidate = double;

  Candidate* candidates(std::size_t list) { return candidates_.data() + list * room_; }
  float upper_from(float lower, std::size_t list) const;
  bool vouches_for(RowRange range) const;
  void add(std::size_t list, float lower, std::size_t row, Scratch& scratch);
  float trim(std::size_t list);
  void measure(std::size_t list, Scratch& scratch);

  const Screen& screen_;
  std::size_t first_, length_, room_;
  LeastValues& exact_;
  Buffer<Candidate> candidates_;
  Buffer<std::uint32_t> sizes_;
  Buffer<float> limits_;        // no greater lower bound can matter
  Buffer<char> has_exact_;      // whether anything has gone to the exact list
  Buffer<char> has_overflown_;  // whether too many candidates have looked alike
};

}  // namespace covey::k_distance
