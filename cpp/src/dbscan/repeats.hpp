// Equal rows share their fate, so one of each, weighted by their number, can stand for them all.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/buffer.hpp"
#include "core/team.hpp"
#include "covey/dbscan.hpp"
#include "search/duplicates.hpp"
#include "search/space.hpp"

namespace covey::density {

class Repeats {
 public:
  /// Empty unless most rows repeat another, and the job lets them be merged.
  static std::optional<Repeats> find(const Space& space, const DbscanOptions& options, Team& team);

  /// The first of each group of equal rows, in their order.
  DataView distinct() const;
  Span<double> counts() const { return counts_; }

  /// The leader of every row, given those of the distinct ones.
  Buffer<std::uint32_t> all_leaders(const Buffer<std::uint32_t>& leaders, Team& team) const;

 private:
  Repeats(const DataView& points, Team& team);

  std::size_t cols_;
  std::vector<double> counts_;
  Duplicates groups_;
  Buffer<float> floats_;
  Buffer<double> doubles_;
};

}  // namespace covey::density
