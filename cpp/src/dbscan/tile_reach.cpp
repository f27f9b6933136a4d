#include "dbscan/tile_reach.hpp"

#include <numeric>
#include <vector>

#include "simd/select_kernels.hpp"

namespace covey::density {
namespace {

class TileReach final : public Reach {
 public:
  TileReach(const Space& space, double eps, Team& team)
      : Reach(space.rows(), 32),
        finder_(space, space, eps, team),
        order_(space.rows()),
        compared_(team.size()) {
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
    if (from.id != to.id) return finder_.find(own, range(to), compared.scratch, add);
    constexpr std::size_t kBand = 128;  // Bands skip most of the lower triangle.
    for (std::size_t first = own.begin; first < own.end; first += kBand) {
      finder_.find({first, std::min(own.end, first + kBand)}, {first, own.end}, compared.scratch, add);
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
    PairTiles::Scratch scratch;

    Mask* tile(std::size_t a, std::size_t b) {
      return masks.data() + ((a - from.first_leaf) * to.leaves + b - to.first_leaf) * kLeafRows;
    }
  };

  RowRange range(TreeNode block) const {
    const std::size_t begin = block.first_leaf * kLeafRows;
    return {begin, std::min(rows(), begin + block.leaves * kLeafRows)};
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

void PairFinder::find(RowRange from, RowRange to, PairTiles::Scratch& scratch,
                      const std::function<void(std::size_t, std::size_t, Mask)>& found) const {
  const auto at_most = simd::kernels<simd::LimitKernels<double>>().at_most;
  std::vector<Mask> words;
  tiles_.for_each_tile(from, to, scratch, [&](RowRange down, RowRange across, const double* reduced) {
    words.resize(ceil_div(across.size(), kLeafRows));
    for (std::size_t row = down.begin; row < down.end; ++row, reduced += across.size()) {
      at_most(reduced, across.size(), outer_, nullptr, words.data());
      for (std::size_t first = 0; first < across.size(); first += kLeafRows) {
        Mask mask = words[first / kLeafRows];
        for_each_bit(mask, [&](std::uint32_t lane) {
          if (reduced[first + lane] > inner_ && !from_.is_within(row, to_, across.begin + first + lane, eps_))
            mask ^= 1U << lane;
        });
        if (mask != 0) found(row, across.begin + first, mask);
      }
    }
  });
}

std::unique_ptr<Reach> make_tile_reach(const Space& space, double eps, Team& team) {
  return std::make_unique<TileReach>(space, eps, team);
}

}  // namespace covey::density
