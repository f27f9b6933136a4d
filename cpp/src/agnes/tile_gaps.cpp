#include "agnes/tile_gaps.hpp"

#include <algorithm>
#include <limits>

#include "core/atomics.hpp"

namespace covey::hierarchy {
namespace {

constexpr std::size_t kMostBlocks = 1024;  // 4 MB
constexpr float kNoPairs = std::numeric_limits<float>::infinity();
constexpr double kAnyGap = std::numeric_limits<float>::max();

}  // namespace

TileGaps::TileGaps(std::size_t points, std::size_t patch, double unit)
    : blocks_{points, round_up(ceil_div(points, kMostBlocks), patch)},
      count_(blocks_.number()),
      unit_(unit),
      gaps_(count_ * count_),
      left_out_(count_, kInfinity) {
  for (std::atomic<float>& gap : gaps_) gap.store(kNoPairs, std::memory_order_relaxed);
}

void TileGaps::note(std::size_t a, std::size_t b, float gap) {
  lower_to(gap_of(a / blocks_.size, b / blocks_.size), std::max(gap, 0.0F));
  lower_to(gap_of(b / blocks_.size, a / blocks_.size), std::max(gap, 0.0F));
}

void TileGaps::forget_pairs_within(const Id* group, Team& team) {
  std::vector<Id> sole_groups(count_);
  for (std::size_t block = 0; block < count_; ++block) {
    const auto [least, most] = std::minmax_element(group + blocks_.begin(block), group + blocks_.end(block));
    sole_groups[block] = *least == *most ? *least : kNone;
  }
  for (std::size_t a = 0; a < count_; ++a, team.poll()) {
    for (std::size_t b = 0; b < count_; ++b) {
      if (sole_groups[a] != kNone && sole_groups[a] == sole_groups[b])
        gap_of(a, b).store(kNoPairs, std::memory_order_relaxed);
    }
  }
}

double TileGaps::choose(Span<Id> points, const std::vector<double>& limits, const Id* group, Team& team) {
  forget_pairs_within(group, team);
  reaches_.assign(count_, -1);
  for (std::size_t i = 0; i < points.size(); ++i) {
    double& reach = reaches_[points[i] / blocks_.size];
    reach = std::max(reach, limits[i] < kInfinity ? limits[i] / unit_ : 0);
  }
  const std::size_t few = std::min(count_ / 32 + 3, count_ - 1);
  std::vector<float> sorted(count_);
  for (std::size_t block = 0; block < count_; ++block, team.poll()) {
    if (reaches_[block] < 0) continue;
    std::copy_n(&gap_of(block, 0), count_, sorted.data());
    std::nth_element(sorted.data(), sorted.data() + few, sorted.data() + count_);
    reaches_[block] = std::min(std::max<double>(reaches_[block], sorted[few]), kAnyGap);
  }
  std::size_t chosen = 0;
  for (std::size_t a = 0; a < count_; ++a, team.poll()) {
    left_out_[a] = kInfinity;
    for (std::size_t b = 0; b < count_; ++b) {
      if (is_wanted(a, b)) {
        ++chosen;
      } else {
        left_out_[a] = std::min(left_out_[a], gap_of(a, b) * unit_);
      }
    }
  }
  return static_cast<double>(chosen) / static_cast<double>(count_ * count_);
}

}  // namespace covey::hierarchy
