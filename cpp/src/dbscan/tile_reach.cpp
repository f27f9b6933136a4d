#include "dbscan/tile_reach.hpp"

#include <numeric>
#include <vector>

namespace covey::density {
namespace {

constexpr std::size_t kBlockRows = kBlockLeaves * kLeafRows;

class TileReach final : public Reach {
 public:
  TileReach(const Space& space, double eps, Team& team)
      : Reach(space.rows()), finder_(space, space, eps, team), order_(space.rows()), compared_(team.size()) {
    std::iota(order_.begin(), order_.end(), 0);
  }

  const std::uint32_t* order() const override { return order_.data(); }
  bool is_lazy() const override { return false; }
  bool may_touch(TreeNode, TreeNode) const override { return true; }

  void compare_blocks(TreeNode from, TreeNode to, LeafPairs& out, Worker& worker) override {
    Compared& compared = compared_[worker.number];
    compared.from = from;
    compared.to = to;
    compared.masks.assign(from.leaves * to.leaves * kLeafRows, 0);
    out = {};
    const auto add = [&](std::size_t row, std::size_t first, Mask mask) {
      const std::size_t leaf = row / kLeafRows;
      compared.tile(leaf, first / kLeafRows)[row % kLeafRows] |= mask;
      out.near[leaf - from.first_leaf] |= 1U << (first / kLeafRows - to.first_leaf);
    };
    const RowRange own = range(from);
    if (from.id != to.id) return finder_.find(own, range(to), compared.scratch, *worker.team, add);
    constexpr std::size_t kBand = kBlockRows / 4;  // Bands skip most of the lower triangle.
    for (std::size_t first = own.begin; first < own.end; first += kBand) {
      finder_.find({first, std::min(own.end, first + kBand)}, {first, own.end}, compared.scratch,
                   *worker.team, add);
    }
    for (std::size_t row = own.begin; row < own.end; ++row) add(row, row, 1U << row % kLeafRows);
  }

  Tile tile(std::uint32_t from, Mask rows, std::uint32_t to, Worker& worker) override {
    Compared& compared = compared_[worker.number];
    const bool is_mirrored = from > to;
    const Mask* masks = compared.tile(std::min(from, to), std::max(from, to));
    Tile tile{from, to, 0, worker.scan.masks};
    Mask* next = worker.scan.masks;
    for_each_bit(rows, [&](std::uint32_t row) {
      Mask mask = is_mirrored ? 0 : masks[row];
      for (std::uint32_t lane = 0; is_mirrored && lane < kLeafRows; ++lane)
        mask |= (masks[lane] >> row & 1U) << lane;
      if (mask == 0) return;
      tile.rows |= 1U << row;
      *next++ = mask;
    });
    return tile;
  }

 private:
  // The blocks that a worker compared last. The first never comes after the second.
  struct Compared {
    TreeNode from{};
    TreeNode to{};
    std::vector<Mask> masks;
    PairFinder::Scratch scratch;

    Mask* tile(std::size_t a, std::size_t b) {
      return masks.data() + ((a - from.first_leaf) * to.leaves + b - to.first_leaf) * kLeafRows;
    }
  };

  RowRange range(TreeNode block) const {
    const std::size_t begin = block.first_leaf * kLeafRows;
    return {begin, std::min(rows(), begin + kBlockRows)};
  }

  PairFinder finder_;
  Buffer<std::uint32_t> order_;
  PerWorker<Compared> compared_;
};

}  // namespace

PairFinder::PairFinder(const Space& from, const Space& to, double eps, Team& team)
    : from_(from),
      to_(to),
      eps_(eps),
      tiles_(from, to, team),
      inner_(from.reduced_from(eps)),
      outer_(inner_) {
  if (!from.has_norm()) return;
  const double lost = from.has_unit_coordinates() ? SparseTiles::kError : 0;
  inner_ = inner_ * (1 - SparseTiles::kError) - lost;
  outer_ = outer_ * (1 + SparseTiles::kError) + lost;
}

void PairFinder::find(RowRange from, RowRange to, Scratch& scratch, Team& team,
                      const std::function<void(std::size_t, std::size_t, Mask)>& found) const {
  for (std::size_t left = to.begin; left < to.end; left += tiles_.tile_cols()) {
    const RowRange across{left, std::min(to.end, left + tiles_.tile_cols())};
    for (std::size_t top = from.begin; top < from.end; top += tiles_.tile_rows()) {
      const RowRange down{top, std::min(from.end, top + tiles_.tile_rows())};
      scratch.distances.resize(down.size() * across.size());
      tiles_.reduced(down, across, scratch.distances.data(), across.size(), scratch.tiles);
      const double* reduced = scratch.distances.data();
      for (std::size_t row = down.begin; row < down.end; ++row) {
        for (std::size_t first = across.begin; first < across.end; first += kLeafRows) {
          const std::size_t count = std::min(kLeafRows, across.end - first);
          Mask mask = 0;
          for (std::size_t lane = 0; lane < count; ++lane) mask |= Mask{reduced[lane] <= outer_} << lane;
          for_each_bit(mask, [&](std::uint32_t lane) {
            if (reduced[lane] > inner_ && !from_.is_within(row, to_, first + lane, eps_)) mask ^= 1U << lane;
          });
          if (mask != 0) found(row, first, mask);
          reduced += count;
        }
      }
      team.poll();
    }
  }
}

std::unique_ptr<Reach> make_tile_reach(const Space& space, double eps, Team& team) {
  return std::make_unique<TileReach>(space, eps, team);
}

}  // namespace covey::density
