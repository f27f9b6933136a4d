// A parallel loop over the upper triangle of a matrix of blocks, for work that writes to both of a pair.
#pragma once

#include <utility>
#include <vector>

#include "core/team.hpp"
#include "covey/metric.hpp"

namespace covey {

/// Calls `body(first, second, worker)` for each pair of blocks, a block with itself too. In round r the
/// blocks whose numbers add up to r meet, so no two threads touch one block, and each block's order is fixed.
template <class Body>
void for_each_block_pair(Blocks blocks, Team& team, const Body& body) {
  const std::size_t count = blocks.number();
  team.begin_stage("measuring pairs", count);
  for (std::size_t round = 0; round < count; ++round, team.advance()) {
    std::vector<std::pair<RowRange, RowRange>> pairs;
    for (std::size_t a = 0; a < count; ++a) {
      const std::size_t b = (round + count - a) % count;
      if (a <= b) pairs.push_back({{blocks.begin(a), blocks.end(a)}, {blocks.begin(b), blocks.end(b)}});
    }
    team.for_each(pairs.size(), [&](std::size_t task, std::size_t worker) {
      body(pairs[task].first, pairs[task].second, worker);
    });
  }
}

}  // namespace covey
