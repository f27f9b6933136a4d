// A parallel loop over the upper triangle of a matrix of blocks, for work that writes to both of a pair.
#pragma once

#include <numeric>
#include <utility>
#include <vector>

#include "core/team.hpp"
#include "covey/metric.hpp"

namespace covey {

/// A step that visits 0 to count − 1 in a scattered order. Met in order, sorted rows would each displace the
/// last from a list of neighbours.
inline std::size_t scattering_step(std::size_t count) {
  std::size_t step = count * 5 / 8 + 1;
  while (std::gcd(step, count) != 1) ++step;
  return step;
}

/// Calls `body(first, second, worker)` for each pair of blocks, a block with itself too. In each round the
/// blocks whose numbers have one sum meet, so no two threads touch one block, and each block's order is
/// fixed.
template <class Body>
void for_each_block_pair(Blocks blocks, const char* stage, Team& team, const Body& body) {
  const std::size_t count = blocks.number();
  const std::size_t step = scattering_step(count);
  std::vector<std::pair<RowRange, RowRange>> pairs;
  team.begin_stage(stage, count);
  for (std::size_t round = 0; round < count; ++round, team.advance()) {
    pairs.clear();
    for (std::size_t a = 0; a < count; ++a) {
      const std::size_t b = (round * step + count - a) % count;
      if (a <= b) pairs.push_back({{blocks.begin(a), blocks.end(a)}, {blocks.begin(b), blocks.end(b)}});
    }
    team.for_each(pairs.size(), [&](std::size_t task, std::size_t worker) {
      body(pairs[task].first, pairs[task].second, worker);
    });
  }
}

}  // namespace covey
