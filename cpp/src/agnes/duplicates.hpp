// Equal rows merge first, and go on as one weighted point.
#pragma once

#include <functional>
#include <vector>

#include "agnes/clusters.hpp"
#include "core/buffer.hpp"

namespace covey::hierarchy {

/// The hash of a row. Its values may come in any order, so none waits for another.
class RowHash {
 public:
  void add(std::size_t column, double value) {
    const auto bits = bit_cast<std::uint64_t>(value + 0.0);  // −0 becomes 0
    const std::uint64_t mixed = (bits ^ bits >> 32 ^ column * kOdd) * kOdd;
    sum_ += mixed ^ mixed >> 29;
  }
  Id value() const { return static_cast<Id>(sum_ * kOdd >> 32); }

 private:
  static constexpr std::uint64_t kOdd = 0x9E3779B97F4A7C15;
  std::uint64_t sum_ = 0;
};

/// Rows in groups of equal ones.
struct Duplicates {
  /// Unless no two rows are equal, it replaces `weights`, which may be empty, with those of the groups.
  Duplicates(const Buffer<Id>& hashes, const std::function<bool(Id, Id)>& are_equal,
             std::vector<double>& weights, Team& team);

  std::vector<Merge> merges;  ///< of each other row with the first of its group
  std::vector<Id> firsts;     ///< rising; empty if there are no merges
};

}  // namespace covey::hierarchy
