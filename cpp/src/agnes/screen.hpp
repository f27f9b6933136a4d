// Short lists under the Euclidean norm, through the float32 screen, for points that may move and vanish.
#pragma once

#include <functional>
#include <vector>

#include "agnes/short_lists.hpp"
#include "search/frame.hpp"
#include "search/pair_tiles.hpp"

namespace covey::hierarchy {

class Screen {
 public:
  using Cost = std::function<double(Id, Id)>;

  /// Points start without spread, and with leverages of one half: their costs are squared distances.
  Screen(const MatrixView<double>& points, std::size_t list_length, Team& team);

  void set_leverage(Id id, double leverage);
  /// Two points of one group do not list each other. Each starts in a group of its own.
  void set_group(Id id, Id group) { scan_.group[slot_of_[id]] = group; }
  /// To the sum of `point` and `remainder`, which counts where the points lie far from zero.
  void move(Id id, const double* point, const double* remainder, double spread);
  void remove(Id id);

  /// Replaces `lists[id]` for each of `ids`. Their costs are lower bounds, unless
  /// `exact` is set to give true ones. Returns the points whose lists it replaced: all of them, when that is
  /// quicker.
  std::vector<Id> renew(Span<Id> ids, const Cost& exact, ShortLists& lists);

  /// For points that stay as they start, but for their groups.
  TileGaps make_gaps() const;
  /// Replaces just those lists. It notes `gaps` the first time, and later lists only from the tiles chosen
  /// there.
  void renew_by_tiles(Span<Id> ids, const Cost& exact, TileGaps& gaps, ShortLists& lists);

 private:
  void store(const simd::FramedRows& framed, std::size_t count, std::size_t first_slot);
  void drop_removed();
  void use_costs(const Cost& exact);
  auto tiles_from(const simd::FramedRows& rows) const;
  void write_list(std::size_t found, ShortList list);

  Team& team_;
  std::size_t dims_;
  Frame frame_, offset_frame_;
  std::vector<double> offsets_;  // of a moved point, from the origin
  FramedBuffer storage_;
  FramedBuffer moved_;
  simd::FramedRows rows_;
  ScreenedTiles tiles_;
  ListScan scan_;
  ShortLists found_;  // by slot or by query
  std::vector<Id> slot_of_;
  std::vector<Id> id_at_;  // kNone where a point has gone
  std::size_t live_;
};

}  // namespace covey::hierarchy
