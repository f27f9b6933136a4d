// The first sweep. Counting stops for a row once it is a core, and takes whole leaves at once where it can.
#include "dbscan/passes.hpp"
#include "dbscan/sweep.hpp"

namespace covey::density {
namespace {

class CountingPass final : public Pass {
 public:
  CountingPass(Reach& reach, Tally& tally, Recordings& recordings, Team& team)
      : reach_(reach), tally_(tally), recordings_(recordings), drafts_(team.size()) {}

  void visit(TreeNode from, TreeNode to, Worker& worker) override {
    const bool is_one_block = from.id == to.id;
    LeafPairs pairs;
    reach_.compare_blocks(from, to, pairs, worker);
    const bool has_whole_pairs = add_whole_pairs(from, to, pairs, worker);
    Recording* draft = has_whole_pairs || !recordings_.has_room() ? nullptr : &drafts_[worker.number];
    if (draft != nullptr) draft->clear();
    for (std::uint32_t a = 0; is_one_block && a < from.leaves; ++a) {
      if (has_bit(pairs.near[a], a)) compare_with_itself(from.first_leaf + a, draft, worker);
      pairs.near[a] &= ~low_bits(a + 1);
    }
    Mask open_leaves = leaves_with_open_rows(to);
    for (std::uint32_t a = 0; a < from.leaves; ++a) {
      if (draft != nullptr && (a == 0 || a == 4) && are_mostly_cores(from, to)) draft = nullptr;
      const std::uint32_t leaf = from.first_leaf + a;
      const Mask wanted =
          draft != nullptr || tally_.open(leaf) != 0 ? pairs.near[a] : pairs.near[a] & open_leaves;
      for_each_bit(wanted, [&](std::uint32_t b) {
        compare(leaf, to.first_leaf + b, draft, worker);
        open_leaves &= ~(Mask{tally_.open(to.first_leaf + b) == 0} << b);
      });
    }
    if (draft != nullptr) recordings_.keep(from, to, *draft);
  }

  // A note is whether the node has open rows.
  std::uint32_t note_on_block(TreeNode block) override { return leaves_with_open_rows(block); }
  std::uint32_t note_on_parent(std::uint32_t left, std::uint32_t right) override { return left | right; }
  bool may_change(std::uint32_t note) const override { return note != 0; }
  bool can_skip(std::uint32_t a, std::uint32_t b) override { return (a | b) == 0; }

 private:
  Mask leaves_with_open_rows(TreeNode block) const {
    Mask leaves = 0;
    for (std::uint32_t a = 0; a < block.leaves; ++a)
      leaves |= Mask{tally_.open(block.first_leaf + a) != 0} << a;
    return leaves;
  }

  // If so, it is cheaper to compare only the open rows now, and only cores not yet joined later.
  bool are_mostly_cores(TreeNode from, TreeNode to) const {
    std::size_t open = 0;
    for (const TreeNode block : {from, to}) {
      for (std::uint32_t a = 0; a < block.leaves; ++a) open += count_bits(tally_.open(block.first_leaf + a));
    }
    return reach_.is_lazy() && 8 * open < kLeafRows * (from.leaves + to.leaves);
  }

  // Takes them out of `pairs.near`, and returns whether there were any.
  bool add_whole_pairs(TreeNode from, TreeNode to, LeafPairs& pairs, Worker& worker) {
    Mask reached = 0;
    for (std::uint32_t a = 0; a < from.leaves; ++a) {
      tally_.add_leaves(from.first_leaf + a, to, pairs.whole[a]);
      pairs.near[a] &= ~pairs.whole[a];
      reached |= pairs.whole[a];
    }
    if (reached != 0 && from.id != to.id && (reached & leaves_with_open_rows(to)) != 0) {
      LeafPairs mirrored;
      reach_.compare_blocks(to, from, mirrored, worker);
      for_each_bit(reached,
                   [&](std::uint32_t b) { tally_.add_leaves(to.first_leaf + b, from, mirrored.whole[b]); });
    }
    return reached != 0;
  }

  void compare_with_itself(std::uint32_t leaf, Recording* draft, Worker& worker) {
    const Mask rows = draft != nullptr ? reach_.lanes(leaf) : tally_.open(leaf);
    if (rows == 0) return;
    const Tile tile = reach_.tile(leaf, rows, leaf, worker);
    tally_.add_to_rows(tile);
    if (draft != nullptr) draft->add(tile);
  }

  void compare(std::uint32_t a, std::uint32_t b, Recording* draft, Worker& worker) {
    const Mask open_a = tally_.open(a);
    const Mask open_b = tally_.open(b);
    if (draft == nullptr && count_bits(open_a) + count_bits(open_b) <= kLeafRows) {
      if (open_a != 0) tally_.add_to_rows(reach_.tile(a, open_a, b, worker));
      if (open_b != 0) tally_.add_to_rows(reach_.tile(b, open_b, a, worker));
      return;
    }
    const Tile tile = reach_.tile(a, reach_.lanes(a), b, worker);
    if (tile.rows == 0) return;
    tally_.add_to_rows(tile);
    tally_.add_to_lanes(tile);
    if (draft != nullptr) draft->add(tile);
  }

  Reach& reach_;
  Tally& tally_;
  Recordings& recordings_;
  PerWorker<Recording> drafts_;
};

}  // namespace

Buffer<Roles> find_cores(Reach& reach, const Weights& weights, std::size_t min_samples,
                         Span<char> known_cores, Recordings& recordings, Team& team) {
  Tally tally(reach, weights, min_samples, known_cores, team);
  CountingPass pass(reach, tally, recordings, team);
  sweep(reach, pass, "finding cores", team);
  Buffer<Roles> roles(reach.leaves());
  for_each_leaf(reach, team, [&](std::uint32_t leaf) { roles[leaf] = tally.roles(leaf); });
  return roles;
}

}  // namespace covey::density
