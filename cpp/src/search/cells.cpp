#include "search/cells.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <type_traits>

#include "core/checks.hpp"
#include "core/floats.hpp"
#include "core/rows.hpp"
#include "search/box_filter.hpp"
#include "search/sample.hpp"
#include "simd/screen_kernels.hpp"

namespace covey {
namespace {

constexpr std::size_t kMostDepth = 18;
constexpr std::size_t kMostCenters = std::size_t{1} << 17;
// Centres that lie about equally far from many rows, as on a ring, make long lists. These are the most
// entries for each cell and each centre; beyond them, a cell takes all the centres.
constexpr std::size_t kMostListed = 64;

// Costs are in cycles a row, fitted to timings.
double screen_cost(std::size_t centers, std::size_t cols) {
  const std::size_t vectors = ceil_div(centers, simd::kernels<simd::ScreenKernels>().lanes);
  return static_cast<double>(vectors * (cols + 6)) * 0.6 + 20;
}

double cell_cost(double listed, std::size_t cols) { return 90 + listed * static_cast<double>(cols + 3); }

template <class Body>
auto with_columns(std::size_t cols, const Body& body) {
  static_assert(Cells::kMostColumns == 3);
  if (cols == 1) return body(std::integral_constant<std::size_t, 1>{});
  if (cols == 2) return body(std::integral_constant<std::size_t, 2>{});
  return body(std::integral_constant<std::size_t, 3>{});
}

}  // namespace

template <std::size_t Cols>
class Cells::Cutter {
 public:
  Cutter(Cells& cells, const Matrix<double>& sample, Team& team)
      : cells_(cells),
        sample_(sample.rows),
        candidates_((cells.depth_ + 1) * cells.centers_.rows),
        team_(team) {
    for (std::size_t i = 0; i < sample.rows; ++i) std::copy_n(sample.row(i), Cols, sample_[i].begin());
  }

  void run() {
    const Rows all{sample_.data(), sample_.data() + sample_.size()};
    const Box box = box_of(all);
    std::copy_n(box.lower.begin(), Cols, cells_.lower_);
    std::copy_n(box.upper.begin(), Cols, cells_.upper_);
    const std::vector<std::int32_t> every = cells_.listed_;
    descend(1, box, all, every, candidates_.data());
    cells_.mean_list_ /= static_cast<double>(sample_.size());
  }

 private:
  using Row = std::array<double, Cols>;
  struct Rows {
    Row* begin;
    Row* end;
  };
  struct Box {
    Row lower;
    Row upper;
  };

  static Box box_of(Rows rows) {
    Box box{*rows.begin, *rows.begin};
    for (const Row* row = rows.begin; row != rows.end; ++row) {
      for (std::size_t j = 0; j < Cols; ++j) {
        box.lower[j] = std::min(box.lower[j], (*row)[j]);
        box.upper[j] = std::max(box.upper[j], (*row)[j]);
      }
    }
    return box;
  }

  // Across the longest side of the cell: amid its rows, or in half if they do not tell where.
  static Cut choose_cut(const Box& cell, Rows rows) {
    std::size_t column = 0;
    for (std::size_t j = 1; j < Cols; ++j) {
      if (cell.upper[j] - cell.lower[j] > cell.upper[column] - cell.lower[column]) column = j;
    }
    constexpr std::size_t kVotes = 7;
    const auto count = static_cast<std::size_t>(rows.end - rows.begin);
    if (count >= kVotes) {
      std::array<double, kVotes> votes;
      for (std::size_t i = 0; i < kVotes; ++i) votes[i] = rows.begin[i * count / kVotes][column];
      std::sort(votes.begin(), votes.end());
      const double median = votes[kVotes / 2];
      if (median > cell.lower[column] && median < cell.upper[column]) return {median, column};
    }
    return {(cell.lower[column] + cell.upper[column]) / 2, column};
  }

  // Without a branch, which would mispredict half the time.
  static Row* partition(Rows rows, Cut cut) {
    Row* middle = rows.begin;
    for (Row* row = rows.begin; row != rows.end; ++row) {
      const bool is_low = (*row)[cut.column] <= cut.at;
      std::swap(*row, *middle);
      middle += is_low ? 1 : 0;
    }
    return middle;
  }

  void descend(std::size_t node, const Box& cell, Rows rows, Span<std::int32_t> candidates,
               std::int32_t* room) {
    const Span<std::int32_t> kept(
        room, filter_for_box<Cols>(cell.lower.data(), cell.upper.data(), cells_.centers_.values.data(),
                                   candidates.data(), candidates.size(), room));
    if (candidates.size() > 256) team_.poll();
    work_ += candidates.size();
    const bool is_worn_out = work_ > 4 * kMostListed * (cells_.lists_.size() + cells_.centers_.rows);
    if (node >= cells_.cuts_.size() || kept.size() == 1 || is_worn_out) return list(node, rows, kept);
    const Cut cut = cells_.cuts_[node] = choose_cut(cell, rows);
    Row* const middle = partition(rows, cut);
    Box low = cell;
    Box high = cell;
    low.upper[cut.column] = high.lower[cut.column] = cut.at;
    descend(2 * node, low, {rows.begin, middle}, kept, room + kept.size());
    descend(2 * node + 1, high, {middle, rows.end}, kept, room + kept.size());
  }

  void list(std::size_t node, Rows rows, Span<std::int32_t> kept) {
    while (node < cells_.cuts_.size()) node *= 2;  // An uncut node sends every row to its first child.
    std::vector<std::int32_t>& listed = cells_.listed_;
    List& list = cells_.lists_[node - cells_.cuts_.size()];
    if (listed.size() + kept.size() <= kMostListed * (cells_.lists_.size() + cells_.centers_.rows)) {
      list = {static_cast<std::uint32_t>(listed.size()),
              static_cast<std::uint32_t>(listed.size() + kept.size())};
      listed.insert(listed.end(), kept.begin(), kept.end());
    }
    cells_.mean_list_ += static_cast<double>(rows.end - rows.begin) * (list.end - list.begin);
  }

  Cells& cells_;
  std::vector<Row> sample_;
  Buffer<std::int32_t> candidates_;  // a stack of lists, one for each level
  std::size_t work_ = 0;
  Team& team_;
};

bool Cells::may_pay(std::size_t rows, std::size_t centers, std::size_t cols) {
  return cols <= kMostColumns && rows >= (cols < 3 ? 8192 : 32768) && centers <= kMostCenters &&
         screen_cost(centers, cols) > cell_cost(static_cast<double>(std::size_t{1} << cols), cols);
}

Cells::Cells(const DataView& points, const Matrix<double>& centers, Team& team)
    : centers_(centers), listed_(centers.rows) {
  // A cell that holds many centres keeps most of those around it too.
  const std::size_t most = centers.rows << centers.cols;
  const std::size_t wanted = std::clamp(points.rows() / 128, most / 4, most);
  while (depth_ < kMostDepth && std::size_t{1} << depth_ < wanted) ++depth_;
  cuts_.assign(std::size_t{1} << depth_, {kInfinity, 0});
  lists_.assign(cuts_.size(), {0, static_cast<std::uint32_t>(centers.rows)});
  std::iota(listed_.begin(), listed_.end(), 0);
  const Matrix<double> sample =
      take_rows(points, sample_rows(points.rows(), std::min(points.rows(), 2 * cuts_.size() + 2048)));
  if (!std::all_of(sample.values.begin(), sample.values.end(), is_usable)) check_values(points, team);
  with_columns(centers.cols, [&](auto cols) { Cutter<cols()>(*this, sample, team).run(); });
}

bool Cells::pay() const {
  return cell_cost(mean_list_, centers_.cols) < screen_cost(centers_.rows, centers_.cols);
}

bool Cells::label(const double* rows, std::size_t count, std::int32_t* labels, Team& team) const {
  return with_columns(centers_.cols,
                      [&](auto cols) { return label_with<cols()>(rows, count, labels, team); });
}

template <std::size_t Cols>
bool Cells::label_with(const double* rows, std::size_t count, std::int32_t* labels, Team& team) const {
  // A level at a time, so that no row waits for the one before it.
  std::array<std::size_t, kBatchRows> nodes;
  std::fill_n(nodes.begin(), count, 1);
  const Cut* cuts = cuts_.data();
  for (std::size_t level = 0; level < depth_; ++level) {
    for (std::size_t i = 0; i < count; ++i) {
      const Cut& cut = cuts[nodes[i]];
      nodes[i] = 2 * nodes[i] + (rows[i * Cols + (Cols > 1 ? cut.column : 0)] > cut.at ? 1 : 0);
    }
  }
  std::array<List, kBatchRows> lists;
  for (std::size_t i = 0; i < count; ++i) lists[i] = lists_[nodes[i] - cuts_.size()];

  bool usable = true;
  const double* centers = centers_.values.data();
  const std::int32_t* listed = listed_.data();
  for (std::size_t i = 0; i < count; ++i, rows += Cols) {
    bool is_inside = true;
    for (std::size_t j = 0; j < Cols; ++j)
      is_inside = is_inside && rows[j] >= lower_[j] && rows[j] <= upper_[j];
    const List list = is_inside ? lists[i] : List{0, static_cast<std::uint32_t>(centers_.rows)};
    if (list.end - list.begin > 1024) team.poll();
    double least = kInfinity;
    std::int32_t label = 0;
    for (std::size_t at = list.begin; at < list.end; ++at) {
      const std::int32_t center = listed[at];
      const double square = squared_distance(rows, centers + center * Cols, Cols);
      label = square < least ? center : label;
      least = std::min(least, square);
    }
    labels[i] = label;
    for (std::size_t j = 0; !is_inside && j < Cols; ++j)
      usable = usable && std::abs(rows[j]) <= kLargestValue;
  }
  return usable;
}

}  // namespace covey
