// Finds equal rows, so that they can go on as one weighted row.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "core/buffer.hpp"
#include "core/floats.hpp"
#include "core/team.hpp"
#include "covey/views.hpp"

namespace covey {

/// The hash of a row. Its values may come in any order, so none waits for another.
class RowHash {
 public:
  void add(std::size_t column, double value) {
    const auto bits = bit_cast<std::uint64_t>(value + 0.0);  // −0 becomes 0
    const std::uint64_t mixed = (bits ^ bits >> 32 ^ column * kOdd) * kOdd;
    sum_ += mixed ^ mixed >> 29;
  }
  std::uint32_t value() const { return static_cast<std::uint32_t>(sum_ * kOdd >> 32); }

 private:
  static constexpr std::uint64_t kOdd = 0x9E3779B97F4A7C15;
  std::uint64_t sum_ = 0;
};

template <class T>
std::uint32_t hash_row(const MatrixView<T>& view, std::size_t row) {
  RowHash hash;
  for (std::size_t j = 0; j < view.cols; ++j) hash.add(j, view(row, j));
  return hash.value();
}

/// Rows in groups of equal ones.
struct Duplicates {
  struct Copy {
    std::uint32_t first;  ///< of its group
    std::uint32_t row;
  };

  std::vector<Copy> copies;           ///< every row but the first of each group
  std::vector<std::uint32_t> firsts;  ///< rising; empty if there are no copies
};

/// Unless no two rows are equal, it replaces `weights`, which are positive or empty, with those of the
/// groups.
Duplicates duplicates_among(const Buffer<std::uint32_t>& hashes,
                            const std::function<bool(std::uint32_t, std::uint32_t)>& are_equal,
                            std::vector<double>& weights, Team& team);

/// The same for dense rows.
Duplicates duplicates_among(const DataView& points, std::vector<double>& weights, Team& team);

}  // namespace covey
