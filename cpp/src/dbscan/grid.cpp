#include "dbscan/grid.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <type_traits>
#include <utility>

#include "core/rows.hpp"
#include "dbscan/shell.hpp"
#include "search/sample.hpp"
#include "search/union_find.hpp"

namespace covey::density {
namespace {

constexpr std::size_t kMostColumns = 3;
constexpr std::size_t kLeastRows = 20000;
constexpr std::size_t kRowsPerCell = 4;
constexpr double kMostKept = 0.6;
constexpr std::size_t kTaskSize = std::size_t{1} << 15;
// Far more than rounding can move a row, as a share of a cell.
constexpr double kSafety = 1e-5;

using Table = Buffer<std::int32_t>;  // a value for each cell

// The outermost cells form a rim, which takes every row beyond it and about which nothing is known.
struct GridLayout {
  std::size_t cols;
  std::array<double, kMostColumns> low;
  std::array<std::size_t, kMostColumns> sizes;
  double cells_per_unit;
  std::size_t reach;  // the most cells that neighbours can be apart, along one column
  std::size_t cells;

  template <class Body>
  void for_each_rim_cell(const Body& body) const {
    for (std::size_t j = 0, stride = 1; j < cols; stride *= sizes[j++]) {
      for (std::size_t slab = 0; slab < cells; slab += stride * sizes[j]) {
        for (std::size_t cell = slab; cell < slab + stride; ++cell) {
          body(cell);
          body(cell + stride * (sizes[j] - 1));
        }
      }
    }
  }
};

std::optional<GridLayout> fit_layout(const Space& space, double eps, std::size_t most_cells) {
  const Shell shell = Shell::around(space, space.dims(), eps);
  const auto unit_diagonal = reduced_length(shell.norm == Norm::l2 ? Norm::lp : shell.norm, 2, space.dims(),
                                            [](std::size_t) { return 1.0; });
  const double side = shell.inner / (2 * unit_diagonal) * (1 - kSafety);
  if (!(side > 1e-100 && shell.outer < 16 * side)) return std::nullopt;
  GridLayout layout{
      space.dims(), {}, {}, 1 / side, static_cast<std::size_t>(shell.outer / side + kSafety) + 1, 1};
  const Matrix<double> sample = take_rows(space.points(), sample_rows(space.rows(), 512));
  std::vector<double> column(sample.rows);
  for (std::size_t j = 0; j < layout.cols; ++j) {
    for (std::size_t i = 0; i < sample.rows; ++i) column[i] = sample(i, j);
    const auto ranked = [&](std::size_t rank) {
      std::nth_element(column.data(), column.data() + rank, column.data() + column.size());
      return column[rank];
    };
    const double low = ranked(3);  // A few outliers may lie beyond the rim.
    const double extent = ranked(column.size() - 4) - low;
    const double margin = extent / 16 + static_cast<double>(layout.reach + 2) * side;
    const double size = (extent + 2 * margin) / side + 1;
    if (size * static_cast<double>(layout.cells) > static_cast<double>(most_cells)) return std::nullopt;
    layout.low[j] = low - margin;
    layout.sizes[j] = static_cast<std::size_t>(size);
    layout.cells *= layout.sizes[j];
  }
  return layout;
}

template <std::size_t Cols, class View>
void locate(const View view, const GridLayout layout, RowRange range, std::uint32_t* cells,
            std::int32_t* counts) {
  for (std::size_t row = range.begin; row < range.end; ++row) {
    std::int64_t cell = 0;
    for (std::size_t j = Cols; j-- > 0;) {
      const auto size = static_cast<std::int64_t>(layout.sizes[j]);
      const double place = (view(row, j) - layout.low[j]) * layout.cells_per_unit;
      cell = cell * size + static_cast<std::int64_t>(std::clamp(place, 0.0, static_cast<double>(size - 1)));
    }
    cells[row] = static_cast<std::uint32_t>(cell);
    ++counts[cell];
  }
}

// Writes each row's cell, and returns the rows in each cell.
Table count_rows(const DataView& points, const GridLayout& layout, std::uint32_t* cells, Team& team) {
  std::vector<Table> parts(std::clamp<std::size_t>(points.rows() / layout.cells, 1, team.size()));
  const Blocks blocks{points.rows(), kTaskSize};
  team.for_each(parts.size(), [&](std::size_t part, std::size_t) {
    parts[part].assign(layout.cells, 0);
    for (std::size_t block = part; block < blocks.number(); block += parts.size()) {
      points.visit([&](const auto& view) {
        using View = std::decay_t<decltype(view)>;
        const auto kernel = layout.cols == 1   ? locate<1, View>
                            : layout.cols == 2 ? locate<2, View>
                                               : locate<3, View>;
        kernel(view, layout, {blocks.begin(block), blocks.end(block)}, cells, parts[part].data());
      });
      team.poll();
    }
  });
  team.for_blocks({layout.cells, kTaskSize}, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t part = 1; part < parts.size(); ++part) {
      for (std::size_t cell = begin; cell < end; ++cell) parts[0][cell] += parts[part][cell];
    }
  });
  return std::move(parts[0]);
}

// Combines each cell's value with those up to `radius` cells away, a column at a time. Past the rim it wraps
// round to cells that are not near.
template <class Combine>
Table spread(Table values, const GridLayout& layout, std::size_t radius, Team& team, const Combine& combine) {
  Table combined(values.size());
  for (std::size_t j = 0, stride = 1; j < layout.cols; stride *= layout.sizes[j++]) {
    team.for_blocks({layout.cells, kTaskSize}, [&](std::size_t begin, std::size_t end, std::size_t) {
      const std::int32_t* from = values.data();
      std::int32_t* to = combined.data();
      std::copy(from + begin, from + end, to + begin);
      for (std::size_t step = stride; step <= radius * stride; step += stride) {
        const std::size_t last = std::min(end, layout.cells - step);
        for (std::size_t cell = std::max(begin, step); cell < end; ++cell)
          to[cell] = combine(to[cell], from[cell - step]);
        for (std::size_t cell = begin; cell < last; ++cell) to[cell] = combine(to[cell], from[cell + step]);
      }
    });
    values.swap(combined);
  }
  return values;
}

Table find_patches(const Table& counts, const GridLayout& layout, std::size_t min_samples, Team& team) {
  Table sure = counts;
  layout.for_each_rim_cell([&](std::size_t cell) { sure[cell] = 0; });
  const Table around = spread(sure, layout, 1, team, std::plus<>());
  const auto is_heavy = [&](std::size_t cell) {
    return static_cast<std::size_t>(around[cell]) >= min_samples && sure[cell] > 0;
  };
  std::vector<std::size_t> steps;  // to the touching cells that come later
  for (std::size_t j = 0, stride = 1; j < layout.cols; stride *= layout.sizes[j++]) {
    for (std::size_t i = 0, earlier = steps.size(); i < earlier; ++i)
      steps.insert(steps.end(), {stride - steps[i], stride + steps[i]});
    steps.push_back(stride);
  }
  UnionFind sets(layout.cells, team);
  team.for_blocks({layout.cells, kTaskSize}, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t cell = begin; cell < end; ++cell) {
      if (!is_heavy(cell)) continue;
      for (const std::size_t step : steps) {
        if (is_heavy(cell + step))
          sets.unite(static_cast<std::uint32_t>(cell), static_cast<std::uint32_t>(cell + step));
      }
    }
  });
  Table patches(layout.cells);
  team.for_blocks({layout.cells, kTaskSize}, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t cell = begin; cell < end; ++cell) {
      patches[cell] =
          is_heavy(cell) ? static_cast<std::int32_t>(sets.find(static_cast<std::uint32_t>(cell))) : 0;
    }
  });
  return patches;
}

// A cell is settled if the least and the greatest patch in its reach are its own. Empty cells count for
// neither.
Buffer<char> find_kept_cells(const Table& counts, const Table& patches, const GridLayout& layout,
                             Team& team) {
  Table least(layout.cells);
  for (std::size_t cell = 0; cell < layout.cells; ++cell) {
    least[cell] = patches[cell] | (counts[cell] == 0 ? std::numeric_limits<std::int32_t>::max() : 0);
  }
  least = spread(std::move(least), layout, layout.reach, team,
                 [](std::int32_t a, std::int32_t b) { return std::min(a, b); });
  const Table greatest = spread(patches, layout, layout.reach, team,
                                [](std::int32_t a, std::int32_t b) { return std::max(a, b); });
  Buffer<char> is_kept(layout.cells);
  std::transform(
      least.begin(), least.end(), greatest.begin(), is_kept.begin(),
      [](std::int32_t low, std::int32_t high) { return static_cast<char>(low == 0 || low != high); });
  return is_kept;
}

}  // namespace

std::optional<Grid> Grid::thin(const Space& space, const DbscanOptions& options, const Strategy& strategy,
                               Team& team) {
  const bool is_forced = strategy.uses_grid.value_or(false);
  if (!strategy.uses_grid.value_or(space.rows() >= kLeastRows) || !space.has_coordinates() ||
      space.has_unit_coordinates() || space.dims() > kMostColumns || !options.sample_weight.empty()) {
    return std::nullopt;
  }
  const std::optional<GridLayout> layout =
      fit_layout(space, options.eps, is_forced ? 100000 : space.rows() / kRowsPerCell);
  if (!layout) return std::nullopt;
  Grid grid;
  grid.cols_ = layout->cols;
  grid.cells_.resize(space.rows());
  const Table counts = count_rows(space.points(), *layout, grid.cells_.data(), team);
  grid.patches_ = find_patches(counts, *layout, options.min_samples, team);
  const Buffer<char> is_kept = find_kept_cells(counts, grid.patches_, *layout, team);
  const std::int32_t kept = std::inner_product(counts.begin(), counts.end(), is_kept.begin(), 0);
  if (!is_forced && kept > kMostKept * static_cast<double>(space.rows())) return std::nullopt;
  grid.keep_rows(space.points(), is_kept, team);
  return grid;
}

// It also finds each patch's first row.
void Grid::keep_rows(const DataView& points, const Buffer<char>& is_kept, Team& team) {
  no_leaders(patches_.size(), team).swap(patch_leaders_);  // libc++ cannot move-assign a buffer of atomics.
  const Blocks blocks{cells_.size(), kTaskSize};
  std::vector<std::vector<std::uint32_t>> lists(blocks.number());
  PerWorker<Buffer<std::uint32_t>> scratch(team.size());
  team.for_each(blocks.number(), [&](std::size_t block, std::size_t worker) {
    scratch[worker].resize(kTaskSize);
    std::uint32_t* next = scratch[worker].data();
    for (std::size_t row = blocks.begin(block), end = blocks.end(block); row < end; ++row) {
      const std::uint32_t cell = cells_[row];
      *next = static_cast<std::uint32_t>(row);
      next += is_kept[cell];
      lower_to(patch_leaders_[patches_[cell]], static_cast<std::uint32_t>(row));
    }
    lists[block].assign(scratch[worker].data(), next);
  });
  std::vector<std::size_t> starts{0};
  for (const auto& list : lists) starts.push_back(starts.back() + list.size());
  kept_rows_.resize(starts.back());
  kept_cores_.resize(starts.back());
  kept_points_.resize(starts.back() * cols_);
  team.for_each(blocks.number(), [&](std::size_t block, std::size_t) {
    points.visit([&](const auto view) {
      std::size_t kept = starts[block];
      for (const std::uint32_t row : lists[block]) {
        for (std::size_t j = 0; j < view.cols; ++j) kept_points_[kept * view.cols + j] = view(row, j);
        kept_cores_[kept] = static_cast<char>(patches_[cells_[row]] != 0);
        kept_rows_[kept++] = row;
      }
    });
  });
}

void Grid::merge_leaders(const Reach& reach, Leaders& leaders, Team& team) {
  // The members are the cells, and then the kept rows.
  const auto cells = static_cast<std::uint32_t>(patches_.size());
  UnionFind sets(cells + kept_rows_.size(), team);
  const std::uint32_t* order = reach.order();
  const auto for_each_core = [&](const auto& body) {
    team.for_blocks({reach.rows(), kTaskSize}, [&](std::size_t begin, std::size_t end, std::size_t) {
      for (std::size_t position = begin; position < end; ++position) {
        if (const std::uint32_t leader = leaders[position].load(std::memory_order_relaxed);
            leader != kNoLeader)
          body(position, leader);
      }
    });
  };
  for_each_core([&](std::size_t position, std::uint32_t leader) {
    if (const std::int32_t patch = patches_[cells_[kept_rows_[order[position]]]]; patch != 0)
      sets.unite(patch, cells + leader);
  });
  const auto for_each_patch = [&](const auto& body) {
    for (std::uint32_t cell = 1; cell < cells; ++cell) {
      if (patches_[cell] == static_cast<std::int32_t>(cell))
        body(patch_leaders_[cell], patch_leaders_[sets.find(cell)]);
    }
  };
  for_each_patch([](auto& own, auto& root) { lower_to(root, own); });
  for_each_core([&](std::size_t, std::uint32_t leader) {
    if (const std::uint32_t root = sets.find(cells + leader); root < cells)
      lower_to(patch_leaders_[root], kept_rows_[leader]);
  });
  for_each_patch([](auto& own, auto& root) { lower_to(own, root); });
  for_each_core([&](std::size_t position, std::uint32_t leader) {
    const std::uint32_t root = sets.find(cells + leader);
    leaders[position].store(root < cells ? patch_leaders_[root].load() : kept_rows_[leader],
                            std::memory_order_relaxed);
  });
}

Buffer<std::uint32_t> Grid::all_leaders(const Buffer<std::uint32_t>& kept_leaders, Team& team) && {
  team.for_blocks({cells_.size(), kTaskSize}, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t row = begin; row < end; ++row)
      cells_[row] = patch_leaders_[patches_[cells_[row]]].load(std::memory_order_relaxed);
  });
  team.for_blocks({kept_rows_.size(), kTaskSize}, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t kept = begin; kept < end; ++kept) cells_[kept_rows_[kept]] = kept_leaders[kept];
  });
  return std::move(cells_);
}

}  // namespace covey::density
