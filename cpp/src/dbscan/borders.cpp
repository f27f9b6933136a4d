// The third sweep: each row that is not a core takes the lowest leader among the cores that reach it.
#include "dbscan/passes.hpp"
#include "dbscan/sweep.hpp"

namespace covey::density {
namespace {

// The bits of a note.
constexpr std::uint32_t kHasCores = 1;
constexpr std::uint32_t kHasFringe = 2;

class BorderPass final : public Pass {
 public:
  BorderPass(Reach& reach, const Buffer<Roles>& roles, const Recordings& recordings, Leaders& leaders)
      : reach_(reach), roles_(roles), recordings_(recordings), leaders_(leaders) {}

  void visit(TreeNode from, TreeNode to, Worker& worker) override {
    const bool is_one_block = from.id == to.id;
    if (is_one_block && note_on_block(from) != (kHasCores | kHasFringe)) return;
    if (const Recording* recording = recordings_.find(from, to)) {
      return recording->replay(from, to, [&](const Tile& tile) {
        attach_rows(tile);
        if (tile.from != tile.to) attach_lanes(tile);
      });
    }
    LeafPairs pairs;
    reach_.compare_blocks(from, to, pairs, worker);
    const Mask with_cores = leaves_with(&Roles::cores, to);
    const Mask with_fringe = leaves_with(&Roles::fringe, to);
    for (std::uint32_t a = 0; a < from.leaves; ++a) {
      const std::uint32_t leaf = from.first_leaf + a;
      const Mask near = is_one_block ? pairs.near[a] & ~low_bits(a) : pairs.near[a];
      for_each_bit(roles_[leaf].fringe != 0 ? near & with_cores : 0,
                   [&](std::uint32_t b) { compare(leaf, to.first_leaf + b, worker); });
      for_each_bit(roles_[leaf].cores != 0 ? near & with_fringe : 0, [&](std::uint32_t b) {
        if (to.first_leaf + b != leaf) compare(to.first_leaf + b, leaf, worker);
      });
    }
  }

  std::uint32_t note_on_block(TreeNode block) override {
    return (leaves_with(&Roles::cores, block) != 0 ? kHasCores : 0) |
           (leaves_with(&Roles::fringe, block) != 0 ? kHasFringe : 0);
  }
  std::uint32_t note_on_parent(std::uint32_t left, std::uint32_t right) override { return left | right; }
  bool may_change(std::uint32_t) const override { return false; }
  bool can_skip(std::uint32_t a, std::uint32_t b) override { return ((a >> 1 & b) | (b >> 1 & a)) == 0; }

 private:
  Mask leaves_with(Mask Roles::* role, TreeNode block) const {
    Mask leaves = 0;
    for (std::uint32_t a = 0; a < block.leaves; ++a)
      leaves |= Mask{roles_[block.first_leaf + a].*role != 0} << a;
    return leaves;
  }

  std::uint32_t leader(std::uint32_t leaf, std::uint32_t lane) const {
    return leaders_[position_of(leaf, lane)].load(std::memory_order_relaxed);
  }

  std::uint32_t least_leader(std::uint32_t leaf, Mask cores) const {
    std::uint32_t least = kNoLeader;
    for_each_bit(cores, [&](std::uint32_t lane) { least = std::min(least, leader(leaf, lane)); });
    return least | kNotCore;
  }

  // Compares only the rows of `from` whose leader the cores of `to` could lower.
  void compare(std::uint32_t from, std::uint32_t to, Worker& worker) {
    const std::uint32_t best = least_leader(to, roles_[to].cores);
    Mask rows = 0;
    for_each_bit(roles_[from].fringe,
                 [&](std::uint32_t lane) { rows |= Mask{best < leader(from, lane)} << lane; });
    if (rows != 0) attach_rows(reach_.tile(from, rows, to, worker));
  }

  void attach_rows(const Tile& tile) {
    const Mask fringe = roles_[tile.from].fringe & tile.rows;
    const Mask cores = roles_[tile.to].cores;
    if (fringe == 0 || cores == 0) return;
    tile.for_each_row([&](std::uint32_t lane, Mask mask) {
      const Mask reached = mask & cores & (0 - (fringe >> lane & 1U));
      if (reached != 0) lower_to(leaders_[position_of(tile.from, lane)], least_leader(tile.to, reached));
    });
  }

  void attach_lanes(const Tile& tile) {
    const Mask cores = roles_[tile.from].cores & tile.rows;
    const Mask fringe = roles_[tile.to].fringe;
    if (fringe == 0 || cores == 0) return;
    tile.for_each_row([&](std::uint32_t row, Mask mask) {
      for_each_bit(mask & fringe & (0 - (cores >> row & 1U)), [&](std::uint32_t lane) {
        lower_to(leaders_[position_of(tile.to, lane)], leader(tile.from, row) | kNotCore);
      });
    });
  }

  Reach& reach_;
  const Buffer<Roles>& roles_;
  const Recordings& recordings_;
  Leaders& leaders_;
};

}  // namespace

void attach_borders(Reach& reach, const Buffer<Roles>& roles, const Recordings& recordings, Leaders& leaders,
                    Team& team) {
  BorderPass pass(reach, roles, recordings, leaders);
  sweep(reach, pass, "attaching borders", team);
}

}  // namespace covey::density
