// k-distances from every pair of rows.
#include "core/bits.hpp"
#include "core/polling.hpp"
#include "k_distance/screen.hpp"
#include "k_distance/strategies.hpp"
#include "search/block_pairs.hpp"
#include "search/row_pairs.hpp"
#include "simd/select_kernels.hpp"

namespace covey::k_distance {
namespace {

struct Scratch {
  PairTiles::Scratch tiles;
  ScreenedLists::Scratch screen;
  Buffer<double> limits;
  Buffer<std::uint32_t> words;
};

// The least reduced distances from some rows to the others.
class Neighbours {
 public:
  /// Without a screen, every pair is measured.
  Neighbours(const PairTiles& tiles, const std::optional<Screen>& screen, RowRange rows, std::size_t k)
      : tiles_(tiles), first_(rows.begin), exact_(rows.size(), k - 1, k / 2 + 1, 0) {
    if (screen) screened_.emplace(*screen, rows, k - 1, exact_);
  }

  /// Offers each pair to its row, and to its column too if `is_mirrored`.
  void offer(RowRange rows, RowRange columns, bool is_mirrored, Scratch& scratch) {
    tiles_.for_each_tile(rows, columns, [&](RowRange from, RowRange to) {
      if (screened_ && screened_->offer(from, to, is_mirrored, scratch.screen)) return;
      tiles_.for_each_tile(from, to, scratch.tiles, [&](RowRange, RowRange, const double* reduced) {
        offer_exactly(from, to, reduced, is_mirrored, scratch);
      });
      if (screened_) screened_->note_exact(from);
      if (screened_ && is_mirrored) screened_->note_exact(to);
    });
  }

  double greatest(std::size_t row, Scratch& scratch) {
    if (screened_) screened_->finish(row, scratch.screen);
    return exact_.trim(row - first_);
  }

 private:
  void offer_exactly(RowRange from, RowRange to, const double* reduced, bool is_mirrored, Scratch& scratch) {
    const auto at_most = simd::kernels<simd::LimitKernels<double>>().at_most;
    scratch.words.resize(ceil_div(to.size(), 32));
    scratch.limits.resize(to.size());
    for (std::size_t j = 0; j < to.size(); ++j)
      scratch.limits[j] = is_mirrored ? just_below(exact_.bound(to.begin + j - first_)) : -kInfinity;
    for (std::size_t row = from.begin; row < from.end; ++row, reduced += to.size()) {
      at_most(reduced, to.size(), just_below(exact_.bound(row - first_)), scratch.limits.data(),
              scratch.words.data());
      for (std::size_t word = 0; word < scratch.words.size(); ++word) {
        for_each_bit(scratch.words[word], [&](std::uint32_t bit) {
          const std::size_t j = 32 * word + bit;
          if (row != to.begin + j) exact_.offer(row - first_, reduced[j]);
          if (!is_mirrored) return;
          exact_.offer(to.begin + j - first_, reduced[j]);
          scratch.limits[j] = just_below(exact_.bound(to.begin + j - first_));
        });
      }
    }
  }

  const PairTiles& tiles_;
  std::size_t first_;
  LeastValues exact_;
  std::optional<ScreenedLists> screened_;
};

}  // namespace

std::vector<double> by_tiles(const Space& space, std::size_t k, bool is_symmetric, Team& team) {
  const std::size_t rows = space.rows();
  const PairTiles tiles(space, space, team);
  std::optional<Screen> screen;
  if (space.has_coordinates() && space.norm() == Norm::l2) screen.emplace(space, team);
  PerWorker<Scratch> scratch(team.size());
  std::optional<Neighbours> all;
  if (is_symmetric) {
    all.emplace(tiles, screen, RowRange{0, rows}, k);
    const std::size_t unit = rows < 2048 ? 64 : 256;
    const std::size_t parts = space.points().is_sparse() ? 8 : 16;  // An index is searched for each block.
    const Blocks blocks{rows, std::min<std::size_t>(round_up(rows / parts + 1, unit), 32768 / parts)};
    for_each_block_pair(blocks, "measuring pairs", team,
                        [&](RowRange first, RowRange second, std::size_t worker) {
                          all->offer(first, second, first.begin != second.begin, scratch[worker]);
                        });
  }
  std::vector<double> distances = result_vector<double>(rows, team);
  const Blocks blocks{rows, std::min<std::size_t>(128, ceil_div(std::size_t{1} << 19, k))};
  team.for_blocks(blocks, [&](std::size_t begin, std::size_t end, std::size_t worker) {
    std::optional<Neighbours> some;
    if (!all)
      some.emplace(tiles, screen, RowRange{begin, end}, k)
          .offer({begin, end}, {0, rows}, false, scratch[worker]);
    for (std::size_t row = begin; row < end; ++row, team.poll())
      distances[row] = space.distance_from((all ? all : some)->greatest(row, scratch[worker]));
  });
  return distances;
}

std::vector<double> by_matrix(const DataView& distances, std::size_t k, Team& team) {
  std::vector<double> found = result_vector<double>(distances.rows(), team);
  const Blocks blocks{found.size(), rows_per_task(distances.is_sparse() ? 64 * k : found.size())};
  team.for_blocks(blocks, [&](std::size_t begin, std::size_t end, std::size_t) {
    LeastValues list(1, k - 1, k, 0);
    for (std::size_t row = begin; row < end; ++row, list.clear()) {
      for_each_value(distances, row, [&](std::size_t column, double distance) {
        if (column != row) list.offer(0, distance);
      });
      found[row] = list.trim(0);
    }
  });
  return found;
}

}  // namespace covey::k_distance
