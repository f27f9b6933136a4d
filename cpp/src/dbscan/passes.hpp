// DBSCAN in three sweeps: count neighbours to find the cores, join the cores, and attach the border rows.
//
// The sweeps ask a *Reach* for tiles of neighbours. A tree's reach compares cheap coordinates (a *Layout* of
// the *Located* rows, perhaps behind a *Sieve*) with the two radii of a *Shell*, and a *Judge* settles what
// falls between them. A *Tally* counts each row's neighbours, in the fixed point of a *Quota* if they have
// weights.
#pragma once

#include <atomic>
#include <cstdint>

#include "core/atomics.hpp"
#include "core/weights.hpp"
#include "covey/dbscan.hpp"
#include "dbscan/reach.hpp"
#include "dbscan/recordings.hpp"
#include "dbscan/tally.hpp"

namespace covey::density {

/// A cluster's *leader* is its first core row. Leaders order as the clusters' numbers will.
constexpr std::uint32_t kNoLeader = 0xFFFFFFFF;
/// Added to the leader of a row that is not a core.
constexpr std::uint32_t kNotCore = 0x80000000;

/// A leader for each position.
using Leaders = Buffer<std::atomic<std::uint32_t>>;

inline Leaders no_leaders(std::size_t count, Team& team) {
  Leaders leaders(count);
  team.for_blocks({count, rows_per_task(2)}, [&](std::size_t begin, std::size_t end, std::size_t) {
    std::atomic<std::uint32_t>* values = leaders.data();
    for (std::size_t i = begin; i < end; ++i) values[i].store(kNoLeader, std::memory_order_relaxed);
  });
  return leaders;
}

/// The roles in each leaf. `known_cores` is empty, or flags rows that are cores whatever their count.
Buffer<Roles> find_cores(Reach& reach, const Weights& weights, std::size_t min_samples,
                         Span<char> known_cores, Recordings& recordings, Team& team);

/// Leaders for the cores.
Leaders join_cores(Reach& reach, const Buffer<Roles>& roles, const Recordings& recordings, Team& team);

void attach_borders(Reach& reach, const Buffer<Roles>& roles, const Recordings& recordings, Leaders& leaders,
                    Team& team);

/// The result, given a leader for each row.
DbscanResult number_clusters(const Buffer<std::uint32_t>& leaders, Team& team);

/// A leader for each row, straight from a square matrix of distances.
Buffer<std::uint32_t> precomputed_leaders(const DataView& distances, double eps, const Weights& weights,
                                          std::size_t min_samples, Team& team);

}  // namespace covey::density
