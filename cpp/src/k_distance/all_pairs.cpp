// k-distances from every pair of rows. Dense Euclidean and cosine rows pass the float32 screen first, and
// only the pairs that it cannot rule out are measured exactly.
#include <array>
#include <limits>
#include <optional>

#include "core/rows.hpp"
#include "k_distance/strategies.hpp"
#include "search/block_pairs.hpp"
#include "search/pair_tiles.hpp"
#include "search/row_pairs.hpp"

namespace covey::k_distance {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// For each of some rows, a heap of its least reduced distances to other rows so far.
class Shortlists {
 public:
  Shortlists(RowRange rows, std::size_t length)
      : first_(rows.begin),
        length_(length),
        heaps_(rows.size() * length, kInfinity),
        worst_(rows.size(), kInfinity) {}

  double worst(std::size_t row) const { return worst_[row - first_]; }

  void offer(std::size_t row, double reduced) {
    if (reduced < worst(row)) replace_worst(row - first_, reduced);
  }

 private:
  void replace_worst(std::size_t i, double reduced) {
    double* heap = heaps_.data() + i * length_;
    std::pop_heap(heap, heap + length_);
    heap[length_ - 1] = reduced;
    std::push_heap(heap, heap + length_);
    worst_[i] = heap[0];
  }

  std::size_t first_, length_;
  Buffer<double> heaps_, worst_;
};

using Pairs = std::vector<std::pair<std::size_t, std::size_t>>;

class Screen {
 public:
  struct Scratch {
    ScreenedTiles columns;
    Buffer<float> bounds, limits;
    Pairs pairs;
  };

  Screen(const Space& space, Team& team)
      : rows_(contiguous_rows(space.coordinates(unit_rows_, team), copy_, team)),
        frame_(rows_, false),
        framed_(storage_.reserve(rows_.rows, frame_.stride())) {
    team.for_blocks({rows_.rows, round_up(rows_per_task(rows_.cols), simd::kMaxLanes)},
                    [&](std::size_t begin, std::size_t end, std::size_t) {
                      frame_.move_in(simd::pick_all(rows_.slice(begin, end)), rows_from(framed_, begin));
                    });
  }

  /// Offers what may matter of a tile. It does nothing, and returns false, if that is much of the tile.
  bool offer(RowRange rows, RowRange columns, bool is_mirrored, Shortlists& lists, Scratch& scratch) const {
    if (!vouches_for(rows) || !vouches_for(columns) || lists.worst(rows.begin) == kInfinity) return false;
    const std::size_t width = round_up(columns.size(), simd::kMaxLanes);
    scratch.bounds.resize(rows.size() * width);
    scratch.columns.assign(rows_from(framed_, columns.begin), columns.size(), rows_.cols, frame_);
    scratch.columns.lower_bounds(rows_from(framed_, rows.begin), rows.size(), {0, columns.size()},
                                 scratch.bounds.data(), width);
    scratch.limits.resize(columns.size());
    for (std::size_t j = 0; j < columns.size(); ++j)
      scratch.limits[j] = limit_for(is_mirrored ? lists.worst(columns.begin + j) : 0);
    scratch.pairs.clear();
    for (std::size_t row = rows.begin; row < rows.end; ++row) {
      const float* bounds = scratch.bounds.data() + (row - rows.begin) * width;
      const float* limits = scratch.limits.data();
      const float own_limit = limit_for(lists.worst(row));
      const auto may_matter = [&](std::size_t j) {
        return bounds[j] <= (own_limit < limits[j] ? limits[j] : own_limit);
      };
      for (std::size_t first = 0; first < columns.size(); first += kRun) {
        const std::size_t last = std::min(columns.size(), first + kRun);
        int found = 0;  // Counting first takes no branch, so it is vectorised.
        for (std::size_t j = first; j < last; ++j) found += may_matter(j) ? 1 : 0;
        for (std::size_t j = first; found > 0; ++j) {
          if (!may_matter(j)) continue;
          scratch.pairs.emplace_back(row, columns.begin + j);
          --found;
        }
      }
      if (scratch.pairs.size() > rows.size() * columns.size() / 12) return false;
    }
    offer_pairs(scratch.pairs, is_mirrored, lists);
    return true;
  }

 private:
  static constexpr std::size_t kRun = 64;

  // The reference sum waits on itself at each column, so several run side by side.
  void offer_pairs(const Pairs& pairs, bool is_mirrored, Shortlists& lists) const {
    constexpr std::size_t kWays = 4;
    for (std::size_t first = 0; first < pairs.size(); first += kWays) {
      const std::size_t count = std::min(kWays, pairs.size() - first);
      std::array<const double*, kWays> a, b;
      for (std::size_t way = 0; way < kWays; ++way) {
        a[way] = rows_.row(pairs[first + way % count].first);
        b[way] = rows_.row(pairs[first + way % count].second);
      }
      std::array<double, kWays> sums{};
      for (std::size_t j = 0; j < rows_.cols; ++j) {
        for (std::size_t way = 0; way < kWays; ++way)
          sums[way] += (a[way][j] - b[way][j]) * (a[way][j] - b[way][j]);
      }
      for (std::size_t way = 0; way < count; ++way) {
        const auto [row, other] = pairs[first + way];
        if (row != other) lists.offer(row, sums[way]);
        if (is_mirrored) lists.offer(other, sums[way]);
      }
    }
  }

  bool vouches_for(RowRange range) const {
    return frame_.is_usable() && std::all_of(framed_.norms + range.begin, framed_.norms + range.end,
                                             [](float norm) { return norm < simd::kLargestScreenNorm; });
  }

  float limit_for(double worst) const {
    if (worst == 0) return -std::numeric_limits<float>::infinity();  // No further copy can improve on it.
    const float distance = frame_.upper_bound(worst);
    return distance * distance;
  }

  Buffer<double> unit_rows_, copy_;
  MatrixView<double> rows_;
  Frame frame_;
  FramedBuffer storage_;
  simd::FramedRows framed_;
};

class PairSearch {
 public:
  PairSearch(const Space& space, Team& team)
      : tiles_(space, space, team), team_(team), scratch_(team.size()) {
    if (space.has_coordinates() && space.norm() == Norm::l2) screen_.emplace(space, team);
  }

  /// Offers each pair to its row, and to its column too if `is_mirrored`.
  void offer(RowRange rows, RowRange columns, bool is_mirrored, Shortlists& lists, std::size_t worker) {
    Scratch& scratch = scratch_[worker];
    for (std::size_t left = columns.begin; left < columns.end; left += tiles_.tile_cols()) {
      const RowRange to{left, std::min(columns.end, left + tiles_.tile_cols())};
      for (std::size_t top = rows.begin; top < rows.end; top += tiles_.tile_rows()) {
        const RowRange from{top, std::min(rows.end, top + tiles_.tile_rows())};
        if (!screen_ || !screen_->offer(from, to, is_mirrored, lists, scratch.screen))
          offer_exactly(from, to, is_mirrored, lists, scratch);
        team_.poll();
      }
    }
  }

 private:
  struct Scratch {
    PairTiles::Scratch tiles;
    Buffer<double> reduced;
    Screen::Scratch screen;
  };

  void offer_exactly(RowRange from, RowRange to, bool is_mirrored, Shortlists& lists,
                     Scratch& scratch) const {
    scratch.reduced.resize(from.size() * to.size());
    tiles_.reduced(from, to, scratch.reduced.data(), to.size(), scratch.tiles);
    const double* reduced = scratch.reduced.data();
    for (std::size_t row = from.begin; row < from.end; ++row) {
      for (std::size_t other = to.begin; other < to.end; ++other, ++reduced) {
        if (row != other) lists.offer(row, *reduced);
        if (is_mirrored) lists.offer(other, *reduced);
      }
    }
  }

  PairTiles tiles_;
  Team& team_;
  std::optional<Screen> screen_;
  PerWorker<Scratch> scratch_;
};

}  // namespace

std::vector<double> by_tiles(const Space& space, std::size_t k, bool is_symmetric, Team& team) {
  const std::size_t rows = space.rows();
  PairSearch search(space, team);
  std::vector<double> distances = result_vector<double>(rows);
  const auto finish = [&](RowRange range, const Shortlists& lists) {
    for (std::size_t row = range.begin; row < range.end; ++row)
      distances[row] = space.distance_from(lists.worst(row));
  };
  if (is_symmetric) {
    Shortlists lists({0, rows}, k - 1);
    const Blocks blocks{rows, std::clamp<std::size_t>(round_up(rows / 16 + 1, 256), 256, 2048)};
    for_each_block_pair(blocks, "measuring pairs", team,
                        [&](RowRange first, RowRange second, std::size_t worker) {
                          search.offer(first, second, first.begin != second.begin, lists, worker);
                        });
    finish({0, rows}, lists);
    return distances;
  }
  const Blocks blocks{rows, std::min<std::size_t>(256, ceil_div(std::size_t{1} << 20, k))};
  team.for_blocks(blocks, [&](std::size_t begin, std::size_t end, std::size_t worker) {
    Shortlists lists({begin, end}, k - 1);
    search.offer({begin, end}, {0, rows}, false, lists, worker);
    finish({begin, end}, lists);
  });
  return distances;
}

std::vector<double> by_matrix(const DataView& distances, std::size_t k, Team& team) {
  std::vector<double> found = result_vector<double>(distances.rows());
  const Blocks blocks{found.size(), rows_per_task(distances.is_sparse() ? 64 * k : found.size())};
  team.for_blocks(blocks, [&](std::size_t begin, std::size_t end, std::size_t) {
    Shortlists lists({begin, end}, k - 1);
    for (std::size_t row = begin; row < end; ++row) {
      for_each_value(distances, row, [&](std::size_t column, double distance) {
        if (column != row) lists.offer(row, distance);
      });
      found[row] = lists.worst(row);
    }
  });
  return found;
}

}  // namespace covey::k_distance
