#include "agnes/box_tree.hpp"

#include <algorithm>

#include "search/tree_order.hpp"

namespace covey::hierarchy {
namespace {

using simd::kFanOut;
constexpr std::size_t kCompactRun = 8;  // the most points that search together
constexpr Id kEmpty = kNone - 1;        // the group of an empty entry; kNone is that of an entry with several

}  // namespace

BoxTree::BoxTree(const MatrixView<double>& points, Team& team) : levels_(1) {
  const std::size_t cols = view_.cols = points.cols;
  levels_[0].low.resize(round_up(points.rows, kFanOut) * cols);
  std::fill(levels_[0].low.end() - static_cast<std::ptrdiff_t>(kFanOut * cols), levels_[0].low.end(),
            kInfinity);
  while (blocks(levels_.size() - 1) > 1) {
    const std::size_t size = round_up(blocks(levels_.size() - 1), kFanOut);
    levels_.push_back({Buffer<double>(size * cols, kInfinity), Buffer<double>(size * cols, -kInfinity),
                       Buffer<double>(size, 0), Buffer<Id>(size, kEmpty)});
  }
  const auto store = [&](TreeNode top, const MatrixView<double>& rows, const Id* order) {
    for (std::size_t i = 0; i < rows.rows; ++i) {
      const std::size_t corner = corner_of(top.first_leaf * kCompactRun + i);
      for (std::size_t j = 0; j < cols; ++j) levels_[0].low[corner + j * kFanOut] = rows.row(order[i])[j];
    }
  };
  order_ = tree_order<double>(points, kCompactRun, team, nullptr, store);
  if (levels_.size() > 1) {
    team.for_blocks({leaves(), rows_per_task(4 * kFanOut * cols)},
                    [&](std::size_t begin, std::size_t end, std::size_t) {
                      for (std::size_t leaf = begin; leaf < end; ++leaf)
                        enclose(0, leaf, std::min(kFanOut, points.rows - leaf * kFanOut));
                    });
  }
  for (std::size_t level = 1; level + 1 < levels_.size(); ++level) {
    for (std::size_t block = 0; block < blocks(level); ++block) enclose(level, block, kFanOut);
  }
  for (const Level& level : levels_) {
    level_views_.push_back({level.low.data(), (level.high.empty() ? level.low : level.high).data(),
                            level.leverage.data(), level.group.data()});
  }
  view_ = {level_views_.data(), levels_.size(), cols};
}

void BoxTree::enclose(std::size_t level, std::size_t block, std::size_t count) {
  const double* lows = levels_[level].low.data();
  const double* highs = level == 0 ? lows : levels_[level].high.data();
  const std::size_t corner = corner_of(block);
  for (std::size_t j = 0; j < view_.cols; ++j) {
    double low = kInfinity;
    double high = -kInfinity;
    for (std::size_t i = 0, at = (block * view_.cols + j) * kFanOut; i < count; ++i, ++at) {
      low = std::min(low, lows[at]);
      high = std::max(high, highs[at]);
    }
    levels_[level + 1].low[corner + j * kFanOut] = low;
    levels_[level + 1].high[corner + j * kFanOut] = high;
  }
}

void BoxTree::sort(Coordinates& points, Team& team) {
  points.reorder_all_but_values(order_, team);
  team.for_blocks({points.size(), rows_per_task(8 * view_.cols)},
                  [&](std::size_t begin, std::size_t end, std::size_t) {
                    for (std::size_t i = begin; i < end; ++i) {
                      const double* point = levels_[0].low.data() + corner_of(i);
                      for (std::size_t j = 0; j < view_.cols; ++j)
                        points.values[i * view_.cols + j] = point[j * kFanOut];
                      order_[i] = static_cast<Id>(i);
                    }
                  });
}

void BoxTree::set_leverages(Buffer<double> leverages) {
  leverages.resize(leaves() * kFanOut, 0);
  levels_[0].leverage = std::move(leverages);
  level_views_[0].leverage = levels_[0].leverage.data();
  for (std::size_t level = 0; level + 1 < levels_.size(); ++level) {
    for (std::size_t block = 0; block < blocks(level); ++block) {
      const double* below = levels_[level].leverage.data() + block * kFanOut;
      double most = 0;
      for (std::size_t i = 0; i < kFanOut; ++i) most = std::max(most, below[i]);
      levels_[level + 1].leverage[block] = most;
    }
  }
}

void BoxTree::set_groups(const Id* groups, Team& team) {
  level_views_[0].group = groups;
  for (std::size_t level = 0; level + 1 < levels_.size(); ++level) {
    team.for_blocks({blocks(level), rows_per_task(2 * kFanOut)},
                    [&](std::size_t begin, std::size_t end, std::size_t) {
                      for (std::size_t block = begin; block < end; ++block) {
                        const Id* below = level_views_[level].group + block * kFanOut;
                        Id differences = 0;
                        for (std::size_t i = 0; i < kFanOut; ++i)
                          differences |= below[i] == kEmpty ? 0 : below[i] ^ below[0];
                        levels_[level + 1].group[block] = differences == 0 ? below[0] : kNone;
                      }
                    });
  }
}

void BoxTree::move(std::size_t position, const double* point, double leverage) {
  for (std::size_t j = 0; j < view_.cols; ++j) levels_[0].low[corner_of(position) + j * kFanOut] = point[j];
  levels_[0].leverage[position] = leverage;  // A union has no more than its parts, so ancestors keep theirs.
  std::size_t entry = position / kFanOut;
  bool has_grown = true;
  for (std::size_t level = 1; has_grown && level < levels_.size(); ++level, entry /= kFanOut) {
    has_grown = false;
    for (std::size_t j = 0, at = corner_of(entry); j < view_.cols; ++j, at += kFanOut) {
      double& low = levels_[level].low[at];
      double& high = levels_[level].high[at];
      has_grown |= point[j] < low || point[j] > high;
      low = std::min(low, point[j]);
      high = std::max(high, point[j]);
    }
  }
}

}  // namespace covey::hierarchy
