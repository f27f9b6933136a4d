// Disjoint sets that any number of threads may search and unite at once, without locks.
//
// A set's root is always its lowest member, so the roots that come out do not depend on the order of the
// unions. A parent is always a lower member of the same set: a stale read costs a step, never a wrong answer.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "core/buffer.hpp"
#include "core/team.hpp"

namespace covey {

class UnionFind {
 public:
  UnionFind(std::size_t count, Team& team) : parents_(count) {
    team.for_blocks({count, rows_per_task(1)}, [&](std::size_t begin, std::size_t end, std::size_t) {
      for (std::size_t i = begin; i < end; ++i)
        set_parent(static_cast<std::uint32_t>(i), static_cast<std::uint32_t>(i));
    });
  }

  std::uint32_t find(std::uint32_t member) {
    while (true) {
      const std::uint32_t above = parent(member);
      const std::uint32_t further = parent(above);
      if (above == further) return above;
      set_parent(member, further);  // path halving
      member = further;
    }
  }

  /// Returns false if the two were already in one set.
  bool unite(std::uint32_t a, std::uint32_t b) {
    while (true) {
      a = find(a);
      b = find(b);
      if (a == b) return false;
      if (a < b) std::swap(a, b);
      std::uint32_t expected = a;
      if (parents_[a].compare_exchange_weak(expected, b, std::memory_order_relaxed)) return true;
    }
  }

  /// A cheaper `unite` for a `member` that is alone and that no other thread touches. `lower` is below it.
  void attach(std::uint32_t member, std::uint32_t lower) { set_parent(member, lower); }

 private:
  std::uint32_t parent(std::uint32_t member) const {
    return parents_[member].load(std::memory_order_relaxed);
  }
  void set_parent(std::uint32_t member, std::uint32_t to) {
    parents_[member].store(to, std::memory_order_relaxed);
  }

  Buffer<std::atomic<std::uint32_t>> parents_;
};

}  // namespace covey
