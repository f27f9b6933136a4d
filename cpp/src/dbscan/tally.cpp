#include "dbscan/tally.hpp"

#include <array>
#include <limits>
#include <thread>

namespace covey::density {

Tally::Tally(const Reach& reach, const Weights& weights, std::size_t min_samples, Span<char> known_cores,
             Team& team)
    : reach_(reach), leaves_(reach.leaves()) {
  const std::size_t positions = reach.leaves() * kLeafRows;
  const Quota quota(min_samples);
  if (weights.are_given()) {
    needed_ = quota.needed();
    missing_weight_.resize(positions);
    weights_.resize(positions);
    leaf_weights_.resize(reach.leaves());
  } else {
    needed_ = static_cast<std::int64_t>(
        std::min<std::size_t>(min_samples, std::numeric_limits<std::int32_t>::max()));
    missing_.resize(positions);
  }
  const std::uint32_t* order = reach.order();
  for_each_leaf(reach, team, [&](std::uint32_t leaf) {
    Mask open_rows = reach.lanes(leaf);
    for_each_bit(known_cores.empty() ? 0 : open_rows, [&](std::uint32_t lane) {
      open_rows ^= Mask{known_cores[order[position_of(leaf, lane)]] != 0} << lane;
    });
    leaves_[leaf].open.store(open_rows, std::memory_order_relaxed);
    leaves_[leaf].is_locked.store(false, std::memory_order_relaxed);
    const std::size_t first = position_of(leaf, 0);
    if (is_weighted()) {
      std::fill_n(&missing_weight_[first], kLeafRows, needed_);
      for_each_bit(reach.lanes(leaf), [&](std::uint32_t lane) {
        weights_[first + lane] = quota.units(weights[order[first + lane]]);
      });
      leaf_weights_[leaf] = weight_of(leaf, reach.lanes(leaf));
    } else {
      std::fill_n(&missing_[first], kLeafRows, static_cast<std::int32_t>(needed_));
    }
  });
}

template <class Update>
void Tally::update(std::uint32_t leaf, const Update& still_open) {
  Leaf& state = leaves_[leaf];
  while (state.is_locked.exchange(true, std::memory_order_acquire)) std::this_thread::yield();
  state.open.store(still_open() & open(leaf), std::memory_order_relaxed);
  state.is_locked.store(false, std::memory_order_release);
}

template <class Gain>
Mask Tally::take_weight(std::uint32_t leaf, Mask rows, const Gain& gain) {
  Mask satisfied = 0;
  for_each_bit(rows & open(leaf), [&](std::uint32_t lane) {
    std::int64_t& missing = missing_weight_[position_of(leaf, lane)];
    missing -= gain(lane);
    satisfied |= Mask{missing <= 0} << lane;
  });
  return ~satisfied;
}

std::int64_t Tally::weight_of(std::uint32_t leaf, Mask rows) const {
  std::int64_t total = 0;
  for_each_bit(rows, [&](std::uint32_t lane) { total += weights_[position_of(leaf, lane)]; });
  return total;
}

void Tally::add_to_rows(const Tile& tile) {
  if ((tile.rows & open(tile.from)) == 0) return;
  update(tile.from, [&] {
    if (!is_weighted())
      return kernels_.take_by_row(tile.rows, tile.masks, &missing_[position_of(tile.from, 0)]);
    std::array<Mask, kLeafRows> masks;
    tile.for_each_row([&](std::uint32_t lane, Mask mask) { masks[lane] = mask; });
    return take_weight(tile.from, tile.rows,
                       [&](std::uint32_t lane) { return weight_of(tile.to, masks[lane]); });
  });
}

void Tally::add_to_lanes(const Tile& tile) {
  const Mask wanted = open(tile.to);
  if (wanted == 0) return;
  update(tile.to, [&] {
    if (!is_weighted())
      return kernels_.take_by_lane(tile.rows, tile.masks, 0, &missing_[position_of(tile.to, 0)]);
    std::array<std::int64_t, kLeafRows> gains{};
    Mask reached = 0;
    tile.for_each_row([&](std::uint32_t row, Mask mask) {
      reached |= mask;
      for_each_bit(mask & wanted,
                   [&](std::uint32_t lane) { gains[lane] += weights_[position_of(tile.from, row)]; });
    });
    return take_weight(tile.to, reached, [&](std::uint32_t lane) { return gains[lane]; });
  });
}

void Tally::add_leaves(std::uint32_t leaf, TreeNode block, Mask leaves) {
  if (leaves == 0 || open(leaf) == 0) return;
  std::int64_t gain = 0;
  if (is_weighted()) {
    for_each_bit(leaves, [&](std::uint32_t other) { gain += leaf_weights_[block.first_leaf + other]; });
  } else {
    const std::uint32_t last = block.leaves - 1;
    gain = std::int64_t{kLeafRows} * count_bits(leaves) -
           (has_bit(leaves, last) ? count_bits(~reach_.lanes(block.first_leaf + last)) : 0);
  }
  update(leaf, [&]() -> Mask {
    if (gain >= needed_) return 0;
    if (is_weighted()) return take_weight(leaf, ~Mask{0}, [&](std::uint32_t) { return gain; });
    return kernels_.take_by_lane(0, nullptr, static_cast<std::int32_t>(gain),
                                 &missing_[position_of(leaf, 0)]);
  });
}

Roles Tally::roles(std::uint32_t leaf) const {
  Roles roles{reach_.lanes(leaf) & ~open(leaf), 0};
  for_each_bit(open(leaf), [&](std::uint32_t lane) {
    const std::size_t position = position_of(leaf, lane);
    const std::int64_t alone =
        is_weighted() ? missing_weight_[position] + weights_[position] : std::int64_t{missing_[position]} + 1;
    roles.fringe |= Mask{alone < needed_} << lane;
  });
  if (is_weighted()) {
    Mask weightless = 0;
    for_each_bit(roles.cores, [&](std::uint32_t lane) {
      weightless |= Mask{weights_[position_of(leaf, lane)] == 0} << lane;
    });
    roles = {roles.cores & ~weightless, roles.fringe | weightless};
  }
  return roles;
}

}  // namespace covey::density
