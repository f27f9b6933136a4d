#include <algorithm>
#include <numeric>
#include <vector>

#include "core/polling.hpp"
#include "dbscan/passes.hpp"

namespace covey::density {

DbscanResult number_clusters(const Buffer<std::uint32_t>& leaders, Team& team) {
  const Blocks blocks{leaders.size(), std::size_t{1} << 15};
  std::vector<std::size_t> cores_before(blocks.number() + 1);
  std::vector<std::size_t> clusters_before(blocks.number() + 1);
  team.for_each(blocks.number(), [&](std::size_t block, std::size_t) {
    std::uint32_t cores = 0;
    std::uint32_t clusters = 0;
    const auto end = static_cast<std::uint32_t>(blocks.end(block));
    for (auto row = static_cast<std::uint32_t>(blocks.begin(block)); row < end; ++row) {
      cores += leaders[row] < kNotCore ? 1 : 0;
      clusters += leaders[row] == row ? 1 : 0;
    }
    cores_before[block + 1] = cores;
    clusters_before[block + 1] = clusters;
  });
  std::partial_sum(cores_before.begin(), cores_before.end(), cores_before.begin());
  std::partial_sum(clusters_before.begin(), clusters_before.end(), clusters_before.begin());

  DbscanResult result;
  result.n_clusters = clusters_before.back();
  // Zeroing the two is serial work, so each gets a thread if there is enough of it.
  team.for_blocks({2, blocks.number() > 1 ? 1U : 2U}, [&](std::size_t begin, std::size_t end, std::size_t) {
    if (begin == 0) grow_polling(result.core_rows, cores_before.back(), 0, team);
    if (end == 2) grow_polling(result.labels, leaders.size(), 0, team);
  });
  std::int32_t* labels = result.labels.data();
  team.for_each(blocks.number(), [&](std::size_t block, std::size_t) {
    std::int64_t* core_rows = result.core_rows.data();
    const std::size_t end = cores_before[block + 1];
    auto cluster = static_cast<std::int32_t>(clusters_before[block]);
    for (std::size_t row = blocks.begin(block), next = cores_before[block]; next < end; ++row) {
      core_rows[next] = static_cast<std::int64_t>(row);
      next += leaders[row] < kNotCore ? 1 : 0;
      labels[row] = cluster;  // right for a leader
      cluster += leaders[row] == row ? 1 : 0;
    }
  });
  team.for_blocks(blocks, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t row = begin; row < end; ++row) {
      const std::uint32_t leader = leaders[row];
      if (leader == row) continue;                                    // Other threads are reading its label.
      const std::int32_t noise = -std::int32_t{leader == kNoLeader};  // all ones, or none: no branch
      labels[row] = labels[(leader & ~kNotCore & ~noise) | (row & noise)] | noise;
    }
  });
  return result;
}

}  // namespace covey::density
