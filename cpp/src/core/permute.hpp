#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/team.hpp"
#include "covey/views.hpp"

namespace covey {

/// Row `order[i]` of a matrix in C order becomes row i, in place.
template <class T>
void permute_rows(T* values, std::size_t cols, Span<std::uint32_t> order, Team& team) {
  const auto row = [&](std::size_t i) { return values + i * cols; };
  std::vector<bool> is_placed(order.size());
  for (std::size_t start = 0, steps = 0; start < order.size(); ++start) {  // Each cycle of the order in turn.
    for (std::size_t at = start; !is_placed[at]; at = order[at]) {
      is_placed[at] = true;
      if (order[at] != start) std::swap_ranges(row(at), row(at + 1), row(order[at]));
      if (++steps % 64 == 0) team.poll();
    }
  }
}

}  // namespace covey
