// The second sweep: union-find over the cores.
//
// Each leaf keeps a *bundle*: the most of its cores that are known to share a cluster. A bundle joins as one,
// and two bundles that already share a cluster are never compared.
#include <array>

#include "dbscan/passes.hpp"
#include "dbscan/sweep.hpp"
#include "search/union_find.hpp"

namespace covey::density {
namespace {

// A note is the position of a core that shares a cluster with all of a node's cores, or one of these.
constexpr std::uint32_t kNoCores = 0xFFFFFFFF;
constexpr std::uint32_t kSeveralClusters = 0xFFFFFFFE;

class JoiningPass final : public Pass {
 public:
  JoiningPass(Reach& reach, const Buffer<Roles>& roles, const Recordings& recordings, Team& team)
      : reach_(reach),
        roles_(roles),
        recordings_(recordings),
        sets_(reach.rows(), team),
        bundles_(reach.leaves()) {}

  void visit(TreeNode from, TreeNode to, Worker& worker) override {
    const bool is_one_block = from.id == to.id;
    if (const Recording* recording = recordings_.find(from, to)) {
      return recording->replay(
          from, to, [&](const Tile& tile) { tile.from == tile.to ? join_within(tile) : join(tile); });
    }
    LeafPairs pairs;
    reach_.compare_blocks(from, to, pairs, worker);
    for (std::uint32_t a = 0; is_one_block && a < from.leaves; ++a) {
      const std::uint32_t leaf = from.first_leaf + a;
      if (cores(leaf) == 0 || has_bit(pairs.whole[a], a)) {
        set_bundle(leaf, attach_all(leaf, cores(leaf)));
      } else {
        join_within(reach_.tile(leaf, cores(leaf), leaf, worker));
      }
      pairs.near[a] &= ~low_bits(a + 1);
    }
    join_leaves(from, to, pairs, worker);
  }

  std::uint32_t note_on_block(TreeNode block) override {
    std::uint32_t note = kNoCores;
    for (std::uint32_t leaf = block.first_leaf;
         leaf < block.first_leaf + block.leaves && note != kSeveralClusters; ++leaf) {
      if (cores(leaf) != 0)
        note = note_on_parent(note, loose(leaf) == 0 ? anchor(leaf, bundle(leaf)) : kSeveralClusters);
    }
    return note;
  }

  std::uint32_t note_on_parent(std::uint32_t left, std::uint32_t right) override {
    return can_skip(left, right) ? std::min(left, right) : kSeveralClusters;
  }

  bool may_change(std::uint32_t note) const override { return note == kSeveralClusters; }

  bool can_skip(std::uint32_t a, std::uint32_t b) override {
    return a == kNoCores || b == kNoCores ||
           (a != kSeveralClusters && b != kSeveralClusters && sets_.find(a) == sets_.find(b));
  }

  Leaders leaders(Team& team) {
    Leaders leaders = no_leaders(reach_.rows(), team);
    const std::uint32_t* order = reach_.order();
    for_each_part(team, [&](std::uint32_t leaf, Mask part, std::uint32_t root) {
      std::uint32_t first = kNoLeader;
      for_each_bit(part,
                   [&](std::uint32_t lane) { first = std::min(first, order[position_of(leaf, lane)]); });
      lower_to(leaders[root], first);
    });
    for_each_part(team, [&](std::uint32_t leaf, Mask part, std::uint32_t root) {
      const std::uint32_t leader = leaders[root].load(std::memory_order_relaxed);
      for_each_bit(part, [&](std::uint32_t lane) {
        leaders[position_of(leaf, lane)].store(leader, std::memory_order_relaxed);
      });
    });
    return leaders;
  }

 private:
  Mask cores(std::uint32_t leaf) const { return roles_[leaf].cores; }
  // Any bundle that a thread stores is true, so it does not matter whose lasts.
  Mask bundle(std::uint32_t leaf) const { return bundles_[leaf].load(std::memory_order_relaxed); }
  void set_bundle(std::uint32_t leaf, Mask rows) { bundles_[leaf].store(rows, std::memory_order_relaxed); }
  Mask loose(std::uint32_t leaf) const { return cores(leaf) & ~bundle(leaf); }
  static std::uint32_t anchor(std::uint32_t leaf, Mask rows) { return position_of(leaf, first_bit(rows)); }

  // Calls `body(leaf, rows, root)` for every bundle and every loose core.
  template <class Body>
  void for_each_part(Team& team, const Body& body) {
    for_each_leaf(reach_, team, [&](std::uint32_t leaf) {
      if (bundle(leaf) != 0) body(leaf, bundle(leaf), sets_.find(anchor(leaf, bundle(leaf))));
      for_each_bit(loose(leaf),
                   [&](std::uint32_t lane) { body(leaf, 1U << lane, sets_.find(position_of(leaf, lane))); });
    });
  }

  // Unites rows that are each still alone.
  Mask attach_all(std::uint32_t leaf, Mask rows) {
    for_each_bit(rows & (rows - 1),
                 [&](std::uint32_t lane) { sets_.attach(position_of(leaf, lane), anchor(leaf, rows)); });
    return rows;
  }

  // A leaf's first step: a flood fill on bits.
  void join_within(const Tile& tile) {
    const std::uint32_t leaf = tile.from;
    Mask largest = 0;
    if (cores(leaf) != 0) {
      std::array<Mask, kLeafRows> neighbours;  // Every core has an entry: it neighbours itself.
      tile.for_each_row([&](std::uint32_t lane, Mask mask) { neighbours[lane] = mask; });
      for (Mask left = cores(leaf); left != 0;) {
        Mask part = 0;
        for (Mask front = left & (0 - left); front != 0;) {
          part |= front;
          left &= ~front;
          Mask reached = 0;
          for_each_bit(left != 0 ? front : 0, [&](std::uint32_t lane) { reached |= neighbours[lane]; });
          front = reached & left;
        }
        attach_all(leaf, part);
        if (count_bits(part) > count_bits(largest)) largest = part;
      }
    }
    set_bundle(leaf, largest);
  }

  void join(const Tile& tile) {
    const Mask rows = tile.rows & cores(tile.from);
    const Mask targets = cores(tile.to);
    if (rows == 0 || targets == 0) return;
    const Mask own = bundle(tile.from);
    const Mask other = bundle(tile.to);
    std::uint32_t needless = 0;
    const auto link = [&](std::uint32_t position, Mask reached) {
      if ((reached & other) != 0) needless += sets_.unite(position, anchor(tile.to, other)) ? 0 : 1;
      for_each_bit(reached & ~other, [&](std::uint32_t lane) {
        needless += sets_.unite(position, position_of(tile.to, lane)) ? 0 : 1;
      });
    };
    Mask from_bundle = 0;
    const Mask loose_rows = rows & ~own;
    tile.for_each_row([&](std::uint32_t lane, Mask mask) {
      from_bundle |= mask & (0 - (own >> lane & 1U));
      if (has_bit(loose_rows, lane)) link(position_of(tile.from, lane), mask & targets);
    });
    link(anchor(tile.from, own), from_bundle & targets);
    if (needless > 4) {
      rebundle(tile.from);
      rebundle(tile.to);
    }
  }

  // Bundles the cores of the cluster that most of them are in (Boyer and Moore's vote), if that is a gain.
  void rebundle(std::uint32_t leaf) {
    const Mask old = bundle(leaf);
    const Mask others = cores(leaf) & ~old;
    if (others == 0) return;
    std::array<std::uint32_t, kLeafRows> roots;
    const std::uint32_t old_root = sets_.find(anchor(leaf, old));
    std::uint32_t winner = old_root;
    std::uint32_t votes = count_bits(old);
    for_each_bit(others, [&](std::uint32_t lane) {
      roots[lane] = sets_.find(position_of(leaf, lane));
      winner = votes == 0 ? roots[lane] : winner;
      votes = roots[lane] == winner ? votes + 1 : votes - 1;
    });
    Mask rows = winner == old_root ? old : 0;
    for_each_bit(others, [&](std::uint32_t lane) { rows |= Mask{roots[lane] == winner} << lane; });
    if (count_bits(rows) > count_bits(old)) set_bundle(leaf, rows);
  }

  void join_leaves(TreeNode from, TreeNode to, const LeafPairs& pairs, Worker& worker) {
    Mask with_cores = 0;
    for (std::uint32_t b = 0; b < to.leaves; ++b) with_cores |= Mask{cores(to.first_leaf + b) != 0} << b;
    Mask settled = 0;  // the leaves whose cores are all in the cluster of `member`
    std::uint32_t member = 0;
    for (std::uint32_t a = 0; a < from.leaves; ++a) {
      const std::uint32_t leaf = from.first_leaf + a;
      Mask wanted = pairs.near[a] & with_cores;
      if (wanted == 0 || cores(leaf) == 0) continue;
      rebundle(leaf);
      const Mask own = bundle(leaf);
      if (sets_.find(member) != sets_.find(anchor(leaf, own))) settled = 0;
      member = anchor(leaf, own);
      if (own == cores(leaf)) wanted &= ~settled;
      for (const bool is_whole : {true, false}) {  // The free joins go first, and may settle the rest.
        for_each_bit(wanted & (is_whole ? pairs.whole[a] : ~pairs.whole[a]), [&](std::uint32_t b) {
          const std::uint32_t other = to.first_leaf + b;
          is_whole ? join_whole(leaf, other) : join_pair(leaf, other, worker);
          settled |= Mask{loose(other) == 0 && sets_.find(member) == sets_.find(anchor(other, cores(other)))}
                     << b;
        });
      }
    }
  }

  void join_whole(std::uint32_t a, std::uint32_t b) {
    const std::uint32_t hub = anchor(a, cores(a));
    for (const std::uint32_t leaf : {a, b}) {
      const Mask old = bundle(leaf);
      sets_.unite(hub, anchor(leaf, old));
      if (old == cores(leaf)) continue;
      for_each_bit(cores(leaf) & ~old,
                   [&](std::uint32_t lane) { sets_.unite(hub, position_of(leaf, lane)); });
      set_bundle(leaf, cores(leaf));
    }
  }

  void join_pair(std::uint32_t a, std::uint32_t b, Worker& worker) {
    const Mask bundle_a = bundle(a);
    const Mask bundle_b = bundle(b);
    const Mask loose_a = cores(a) & ~bundle_a;
    const Mask loose_b = cores(b) & ~bundle_b;
    if (sets_.find(anchor(a, bundle_a)) != sets_.find(anchor(b, bundle_b)) ||
        count_bits(loose_a) + count_bits(loose_b) >= count_bits(cores(a))) {
      return join(reach_.tile(a, cores(a), b, worker));
    }
    if (loose_a != 0) join(reach_.tile(a, loose_a, b, worker));
    if (loose_b != 0) join(reach_.tile(b, loose_b, a, worker));
  }

  Reach& reach_;
  const Buffer<Roles>& roles_;
  const Recordings& recordings_;
  UnionFind sets_;
  Buffer<std::atomic<Mask>> bundles_;
};

}  // namespace

Leaders join_cores(Reach& reach, const Buffer<Roles>& roles, const Recordings& recordings, Team& team) {
  JoiningPass pass(reach, roles, recordings, team);
  sweep(reach, pass, "joining cores", team);
  return pass.leaders(team);
}

}  // namespace covey::density
