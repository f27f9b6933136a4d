// Borůvka's rounds with a tree of boxes, searched for a vector of neighbouring points at a time.
#include <algorithm>
#include <array>

#include "agnes/boruvka.hpp"

namespace covey::hierarchy {
namespace {

using simd::kFanOut;
using simd::kNearestKeys;

class TreeSpanner {
 public:
  TreeSpanner(const Coordinates& points, BoxTree& tree, Team& team)
      : points_(points),
        tree_(tree),
        team_(team),
        kernels_(simd::kernels<simd::BoxKernels>().by_norm[static_cast<int>(points.geometry.norm())]),
        forest_(points.size(), team),
        lists_(points.size()),
        rest_(points.size()) {}

  std::vector<Merge> run() {
    team_.for_blocks({tree_.leaves(), 32}, [&](std::size_t begin, std::size_t end, std::size_t) {
      for (std::size_t leaf = begin; leaf < end; ++leaf) list_neighbors(leaf);
    });
    for (bool is_first = true; forest_.groups() > 1; is_first = false) {
      forest_.survey(is_first, [&](Id point) { return next_foreign(point); });
      tree_.set_groups(forest_.group(), team_);
      team_.for_blocks({points_.size(), Forest::kBlock},
                       [&](std::size_t begin, std::size_t end, std::size_t) { search(begin, end); });
      forest_.join({});
    }
    return std::move(forest_.edges);
  }

 private:
  // Nearest first. A point stands in for the neighbours that it lacks.
  using List = std::array<Id, kNearestKeys>;

  void list_neighbors(std::size_t leaf) {
    const std::size_t count = std::min(kFanOut, points_.size() - leaf * kFanOut);
    std::uint64_t all_keys[kFanOut * kNearestKeys];
    kernels_.list_nearest(tree_.view(), leaf, count, all_keys);
    for (std::size_t lane = 0; lane < count; ++lane) {
      const auto point = static_cast<Id>(leaf * kFanOut + lane);
      const std::uint64_t* keys = all_keys + lane * kNearestKeys;
      List& list = lists_[point];
      bool has_ties = false;
      for (std::size_t k = 0; k < kNearestKeys; ++k) {
        list[k] = static_cast<Id>(keys[k]) == kNone ? point : static_cast<Id>(keys[k]);
        has_ties |= k > 0 && keys[k] >> 32 == keys[k - 1] >> 32;
      }
      rest_[point] = bit_cast<double>(keys[kNearestKeys - 1] >> 32 << 32);
      if (!has_ties) continue;
      // Keys hold only the upper half of a distance.
      std::array<std::pair<double, Id>, kNearestKeys> exact;
      for (std::size_t k = 0; k < kNearestKeys; ++k) exact[k] = {points_.reduced(point, list[k]), list[k]};
      std::sort(exact.begin(), exact.end());
      for (std::size_t k = 0; k < kNearestKeys; ++k) list[k] = exact[k].second;
    }
  }

  Neighbor next_foreign(Id point) const {
    const Id* group = forest_.group();
    Id found = point;
    for (std::size_t k = kNearestKeys; k-- > 0;) {
      const Id other = lists_[point][k];
      found += (other - found) * static_cast<Id>(group[other] != group[point]);  // A branch would mispredict.
    }
    const Neighbor answers[] = {{found, points_.reduced(point, found)}, {}};
    return answers[found == point ? 1 : 0];
  }

  // A block shares what it finds only with itself, so that the edges do not depend on the threads.
  void search(std::size_t begin, std::size_t end) {
    const Id* group = forest_.group();
    const Id largest = forest_.largest_group();
    std::array<Neighbor, 64> cheapest;
    for (std::size_t first = begin; first < end; first += kFanOut) {
      const std::size_t count = std::min(kFanOut, end - first);
      unsigned open = 0;
      for (std::size_t lane = 0; lane < count; ++lane) {
        const Id own = group[first + lane];
        open |= (static_cast<unsigned>(rest_[first + lane] < forest_.listed_cost(own)) &
                 static_cast<unsigned>(own != largest))
                << lane;
      }
      for (std::size_t lane = 0; open >> lane != 0; ++lane) {
        if ((open >> lane & 1U) == 0) continue;
        const Id own = group[first + lane];
        Neighbor& known = cheapest[own % cheapest.size()];
        if (known.id != own) known = {own, forest_.listed_cost(own)};
        unsigned picked = 0;
        for (std::size_t i = lane; i < count; ++i) {
          const auto is_own = static_cast<unsigned>(group[first + i] == own);
          open &= ~(is_own << i);
          picked |= (is_own & static_cast<unsigned>(rest_[first + i] < known.cost)) << i;
        }
        if (picked == 0) continue;
        simd::ClosestPair pair{kNone, kNone, known.cost};
        kernels_.closest_foreign(tree_.view(), first / kFanOut, picked, pair);
        if (pair.from != kNone) forest_.propose({pair.from, pair.to, pair.distance});
        known.cost = pair.distance;
        for (std::size_t i = lane; i < count; ++i) {
          rest_[first + i] = std::max(rest_[first + i], pair.distance * (picked >> i & 1U));
        }
        if (points_.dims > 4) team_.poll();
      }
    }
  }

  const Coordinates& points_;
  BoxTree& tree_;
  Team& team_;
  const simd::NormBoxKernels& kernels_;
  Forest forest_;
  Buffer<List> lists_;
  Buffer<double> rest_;  // No point of another group is nearer, except those listed.
};

}  // namespace

std::vector<Merge> span_by_tree(const Coordinates& points, BoxTree& tree, Team& team) {
  return TreeSpanner(points, tree, team).run();
}

}  // namespace covey::hierarchy
