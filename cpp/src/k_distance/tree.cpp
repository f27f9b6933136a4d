// k-distances through a KD-tree, whose leaves are themselves the packets of queries.
#include "core/polling.hpp"
#include "k_distance/strategies.hpp"
#include "search/least_values.hpp"
#include "search/packet_walk.hpp"
#include "search/sample.hpp"

namespace covey::k_distance {
namespace {

class LeafSearch {
 public:
  LeafSearch(const FlatTree<double>& tree, const Space& space, std::size_t k, Team& team)
      : tree_(tree), space_(space), walk_(tree, space, team), lists_(kLeafRows, k - 1, k, kLeafRows) {}

  void find(std::size_t leaf, double* distances) {
    const std::uint32_t* own_rows = tree_.order().data() + leaf * kLeafRows;
    const std::size_t count = std::min(kLeafRows, tree_.rows() - leaf * kLeafRows);
    lists_.clear();
    walk_.limits.fill(kInfinity);
    walk_.run(
        tree_.panel(leaf), count, [](TreeNode, std::uint32_t lanes, const auto&) { return lanes; },
        [&](std::uint32_t lane, const std::uint32_t* rows, std::uint32_t found, const double* reduced) {
          lists_.append(lane, [&](double* out) {
            for_each_bit(found & ~(std::uint32_t{rows == own_rows} << lane),
                         [&](std::uint32_t other) { *out++ = reduced[other]; });
            return out;
          });
          walk_.limits[lane] = just_below(lists_.bound(lane));
        });
    for (std::size_t lane = 0; lane < count; ++lane)
      distances[own_rows[lane]] = space_.distance_from(lists_.trim(lane));
  }

  std::size_t pairs() const { return walk_.pairs(); }

 private:
  const FlatTree<double>& tree_;
  const Space& space_;
  PacketWalk walk_;
  LeastValues lists_;
};

}  // namespace

std::optional<std::vector<double>> by_tree(const Space& space, std::size_t k, double most_pairs, Team& team) {
  const FlatTree<double> tree = tree_of(space, team);
  std::vector<double> distances = result_vector<double>(space.rows(), team);
  PerWorker<std::optional<LeafSearch>> searches(team.size());
  const auto search = [&](std::size_t worker) -> LeafSearch& {
    return searches[worker] ? *searches[worker] : searches[worker].emplace(tree, space, k, team);
  };
  if (most_pairs < 1) {
    const std::size_t trials = std::clamp<std::size_t>(tree.leaves() / 128, 1, 8);
    for (const std::size_t leaf : sample_rows(tree.leaves(), trials)) search(0).find(leaf, distances.data());
    if (static_cast<double>(search(0).pairs()) >
        most_pairs * static_cast<double>(trials * kLeafRows * tree.rows()))
      return std::nullopt;
  }
  team.begin_stage("searching", tree.leaves());
  team.for_blocks({tree.leaves(), 8}, [&](std::size_t begin, std::size_t end, std::size_t worker) {
    for (std::size_t leaf = begin; leaf < end; ++leaf) search(worker).find(leaf, distances.data());
    team.advance(end - begin);
  });
  return distances;
}

}  // namespace covey::k_distance
