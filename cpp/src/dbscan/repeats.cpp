#include "dbscan/repeats.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "core/polling.hpp"
#include "core/rows.hpp"
#include "core/split_mix.hpp"
#include "dbscan/passes.hpp"

namespace covey::density {
namespace {

// The grid and the tree deal with piles in fewer columns.
constexpr std::size_t kLeastColumns = 4;
constexpr std::size_t kLeastRows = 512;

// Sums of weights would round differently, and under some metrics a row is not within eps of its copy.
bool may_merge(const Space& space, const DbscanOptions& options) {
  return options.sample_weight.empty() && space.fits_a_tree() && options.eps > 1e-9 &&
         (space.has_norm() || space.kind() == MetricKind::hamming || space.kind() == MetricKind::canberra);
}

// If every row had one copy, about eight pairs of these would be equal.
bool sample_repeats(const DataView& points) {
  std::vector<std::size_t> picks(static_cast<std::size_t>(4 * std::sqrt(points.rows())));
  SplitMix random(0);
  for (std::size_t& pick : picks) pick = random.next() % points.rows();
  std::sort(picks.begin(), picks.end());
  picks.erase(std::unique(picks.begin(), picks.end()), picks.end());
  std::vector<std::uint32_t> hashes;
  hashes.reserve(picks.size());
  for (const std::size_t row : picks)
    hashes.push_back(points.visit([&](const auto& view) { return hash_row(view, row); }));
  std::sort(hashes.begin(), hashes.end());
  return hashes.end() - std::unique(hashes.begin(), hashes.end()) >= 4;
}

}  // namespace

Repeats::Repeats(const DataView& points, Team& team)
    : cols_(points.cols()), groups_(duplicates_among(points, counts_, team)) {}

std::optional<Repeats> Repeats::find(const Space& space, const DbscanOptions& options, Team& team) {
  const DataView& points = space.points();
  if (points.cols() < kLeastColumns || points.rows() < kLeastRows || !may_merge(space, options) ||
      !sample_repeats(points))
    return std::nullopt;
  Repeats repeats(points, team);
  // With more distinct rows, their copy would take more memory than it saves.
  if (2 * repeats.groups_.copies.size() < points.rows()) return std::nullopt;
  const std::vector<std::uint32_t>& firsts = repeats.groups_.firsts;
  points.visit([&](const auto& view) {
    using Values = Buffer<typename std::decay_t<decltype(view)>::Value>;
    auto& values = std::get<Values&>(std::tie(repeats.floats_, repeats.doubles_));
    values.resize(firsts.size() * view.cols);
    team.for_blocks({firsts.size(), rows_per_task(view.cols)},
                    [&](std::size_t begin, std::size_t end, std::size_t) {
                      gather_rows(view, &firsts[begin], end - begin, &values[begin * view.cols]);
                    });
  });
  return repeats;
}

DataView Repeats::distinct() const {
  if (floats_.empty()) return MatrixView<double>{doubles_.data(), counts_.size(), cols_};
  return MatrixView<float>{floats_.data(), counts_.size(), cols_};
}

Buffer<std::uint32_t> Repeats::all_leaders(const Buffer<std::uint32_t>& leaders, Team& team) const {
  const auto& copies = groups_.copies;
  const auto& firsts = groups_.firsts;
  Buffer<std::uint32_t> all(firsts.size() + copies.size());
  for_each_polling(firsts.size(), team, [&](std::size_t i) {
    const std::uint32_t leader = leaders[i];
    all[firsts[i]] = leader == kNoLeader ? leader : firsts[leader & ~kNotCore] | (leader & kNotCore);
  });
  for_each_polling(copies.size(), team, [&](std::size_t i) { all[copies[i].row] = all[copies[i].first]; });
  return all;
}

}  // namespace covey::density
