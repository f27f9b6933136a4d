#include "simd/box_kernels.hpp"

#include "simd/norm_lanes.hpp"

namespace covey::simd {
namespace {

constexpr size_t kWidth = kLanes<double>;
constexpr size_t kParts = kFanOut / kWidth;
constexpr double kFar = kInfinity<double>;
constexpr double kLargest = std::numeric_limits<double>::max();
using Bits = Vec<std::uint64_t>;

COVEY_INLINE Doubles gap_between(Doubles low, Doubles high, Doubles other_low, Doubles other_high) {
  return xsimd::max(xsimd::max(low - other_high, other_low - high), Doubles(0.0));
}

COVEY_INLINE size_t corner_of(size_t entry, size_t cols) {
  return entry / kFanOut * kFanOut * cols + entry % kFanOut;
}

// Calls `body` with the columns as a constant where there are two or three, else with 0.
template <class Body>
COVEY_INLINE void with_cols(size_t cols, const Body& body) {
  if (cols == 2) return body(std::integral_constant<size_t, 2>{});
  if (cols == 3) return body(std::integral_constant<size_t, 3>{});
  body(std::integral_constant<size_t, 0>{});
}

// A lower bound for each entry of a block.
struct Bounds {
  Doubles part[kParts];

  COVEY_INLINE unsigned below(double limit) const {
    std::uint64_t mask = 0;
    COVEY_UNROLL
    for (size_t p = 0; p < kParts; ++p) mask |= (part[p] < limit).mask() << (p * kWidth);
    return static_cast<unsigned>(mask);
  }

  // Calls `visit(entry)` for the entries in `mask`, least bound first, while the bound is below `limit`.
  template <class Visit>
  COVEY_INLINE void in_order(unsigned mask, const double& limit, const Visit& visit) const {
    mask &= below(limit);
    if (mask == 0) return;
    alignas(64) std::uint64_t keys[kFanOut];  // Bounds are not negative, so they order as their bits do.
    COVEY_UNROLL
    for (size_t p = 0; p < kParts; ++p) {
      ((xsimd::bitwise_cast<std::uint64_t>(part[p]) & Bits(~(kFanOut - 1))) |
       (lane_numbers<std::uint64_t>() + p * kWidth))
          .store_aligned(keys + p * kWidth);
    }
    do {
      std::uint64_t least = keys[lowest_bit(mask)];
      for (unsigned rest = mask & (mask - 1); rest != 0; rest &= rest - 1) {
        least = lesser(least, keys[lowest_bit(rest)]);
      }
      visit(least % kFanOut);
      mask &= ~(1U << least % kFanOut) & below(limit);
    } while (mask != 0);
  }
};

// From the box that `side(j, low, high)` describes.
template <Norm N, class Side>
COVEY_INLINE Bounds box_bounds(const BoxLevel& level, size_t block, size_t cols, const Side& side) {
  Bounds bounds;
  COVEY_UNROLL
  for (size_t p = 0; p < kParts; ++p) bounds.part[p] = Doubles(0.0);
  for (size_t j = 0, at = block * cols * kFanOut; j < cols; ++j) {
    Doubles low;
    Doubles high;
    side(j, low, high);
    COVEY_UNROLL
    for (size_t p = 0; p < kParts; ++p, at += kWidth) {
      bounds.part[p] = accumulate<N, true>(
          bounds.part[p], gap_between(load(level.low + at), load(level.high + at), low, high));
    }
  }
  return bounds;
}

// Runs `search.scan(level, block, mask)` on the siblings of `entry`, then on those of each ancestor.
template <class Search>
COVEY_INLINE void widen(Search& search, size_t level, size_t entry) {
  for (; level < search.tree.depth; ++level, entry /= kFanOut) {
    search.scan(level, entry / kFanOut, ~(1U << entry % kFanOut));
  }
}

template <size_t Cols>
struct NearSearch {
  BoxLevels tree;
  NearQuery query;
  double limit = kFar;
  size_t tested = 0;

  void scan(size_t level, size_t block, unsigned mask) {
    ++tested;
    const BoxLevel& entries = tree.levels[level];
    Bounds bounds = box_bounds<Norm::l2>(entries, block, Cols != 0 ? Cols : tree.cols,
                                         [&](size_t j, auto& low, auto& high) {
                                           const Doubles value(query.point[j]);
                                           const Doubles slack = xsimd::abs(value) * 0x1p-51;
                                           low = value - slack;
                                           high = value + slack;
                                         });
    COVEY_UNROLL
    for (size_t p = 0; p < kParts; ++p) {
      bounds.part[p] /= load(entries.leverage + block * kFanOut + p * kWidth) + query.leverage;
    }
    bounds.in_order(mask, limit, [&](size_t child) {
      const size_t entry = block * kFanOut + child;
      if (level > 0) return scan(level - 1, entry, ~0U);
      limit = query.visit(query.context, static_cast<std::uint32_t>(entry));
    });
  }
};

size_t visit_near(const BoxLevels& tree, const NearQuery& query) {
  size_t tested = 0;
  with_cols(tree.cols, [&](auto cols) {
    NearSearch<cols()> search{tree, query};
    if (query.position == ~std::uint32_t{0}) {
      search.scan(tree.depth - 1, 0, ~0U);
    } else {
      widen(search, 0, query.position);
    }
    tested = search.tested;
  });
  return tested;
}

// Keeps the least keys of each lane.
struct KeepNearest {
  Doubles keys[kNearestKeys];

  static COVEY_INLINE Bits distance_bits(Doubles values) {
    return xsimd::bitwise_cast<std::uint64_t>(values) & Bits(0xFFFFFFFF00000000);
  }
  COVEY_INLINE unsigned admits(const BoxLevel&, size_t) const { return ~0U; }
  COVEY_INLINE Doubles limits() const {
    return xsimd::bitwise_cast<double>(distance_bits(keys[kNearestKeys - 1]));
  }
  COVEY_INLINE void offer(Doubles distances, size_t position) {
    const Doubles key = xsimd::bitwise_cast<double>(distance_bits(distances) | Bits(position));
    COVEY_UNROLL
    for (size_t k = kNearestKeys - 1; k > 0; --k) keys[k] = xsimd::min(keys[k], xsimd::max(keys[k - 1], key));
    keys[0] = xsimd::min(keys[0], key);
  }
};

// Keeps the closest pair between the lanes and another group.
struct KeepForeign {
  ClosestPair best;
  std::uint32_t group;
  size_t first;  // the position of lane 0
  Doubles::batch_bool_type picked;

  COVEY_INLINE unsigned admits(const BoxLevel& level, size_t block) const {
    std::uint64_t mask = 0;
    COVEY_UNROLL
    for (size_t i = 0; i < kFanOut; i += kLanes<std::uint32_t>) {
      mask |= (load(level.group + block * kFanOut + i) != group).mask() << i;
    }
    return static_cast<unsigned>(mask);
  }
  COVEY_INLINE Doubles limits() const { return xsimd::select(picked, Doubles(best.distance), Doubles(0.0)); }
  COVEY_INLINE void offer(Doubles distances, size_t position) {
    if (xsimd::none(distances < limits())) return;
    distances = xsimd::select(picked, distances, Doubles(kFar));
    const double least = xsimd::reduce_min(distances);
    best = {static_cast<std::uint32_t>(first + lowest_bit((distances == least).mask())),
            static_cast<std::uint32_t>(position), least};
  }
};

// One search for a vector of neighbouring points. Their common box sifts a block, and then each lane's own
// limit decides whether an entry is opened.
template <Norm N, size_t Cols, class Keeper>
struct LaneSearch {
  BoxLevels tree;
  const double* points;
  Keeper keeper;
  double radius = 0;
  double low[Cols != 0 ? Cols : kMostBoxCols];
  double high[Cols != 0 ? Cols : kMostBoxCols];

  COVEY_INLINE LaneSearch(const BoxLevels& levels, size_t first, const Keeper& start)
      : tree(levels), points(levels.levels[0].low + corner_of(first, levels.cols)), keeper(start) {}

  COVEY_INLINE size_t cols() const { return Cols != 0 ? Cols : tree.cols; }

  COVEY_INLINE void run(size_t leaf, Doubles::batch_bool_type picked) {
    for (size_t j = 0; j < cols(); ++j) {
      low[j] = xsimd::reduce_min(xsimd::select(picked, load(points + j * kFanOut), Doubles(kFar)));
      high[j] = xsimd::reduce_max(xsimd::select(picked, load(points + j * kFanOut), Doubles(-kFar)));
    }
    radius = xsimd::reduce_max(keeper.limits());
    scan_leaf(leaf);
    widen(*this, 1, leaf);
  }

  COVEY_INLINE Bounds sift(size_t level, size_t block) const {
    return box_bounds<N>(tree.levels[level], block, cols(), [&](size_t j, auto& from, auto& to) {
      from = low[j];
      to = high[j];
    });
  }

  COVEY_INLINE void scan_leaf(size_t leaf) {
    unsigned mask = keeper.admits(tree.levels[0], leaf) & sift(0, leaf).below(radius);
    const double* others = tree.levels[0].low + leaf * cols() * kFanOut;
    Keeper kept = keeper;  // in registers
    for (; mask != 0; mask &= mask - 1) {
      const size_t other = lowest_bit(mask);
      Doubles distances(0.0);
      for (size_t j = 0; j < cols(); ++j) {
        distances = accumulate<N, true>(distances, load(points + j * kFanOut) - others[j * kFanOut + other]);
      }
      kept.offer(distances, leaf * kFanOut + other);
    }
    keeper = kept;
    radius = xsimd::reduce_max(kept.limits());
  }

  void scan(size_t level, size_t block, unsigned mask) {
    const BoxLevel& entries = tree.levels[level];
    sift(level, block).in_order(mask & keeper.admits(entries, block), radius, [&](size_t child) {
      Doubles distances(0.0);
      for (size_t j = 0, at = block * cols() * kFanOut + child; j < cols(); ++j, at += kFanOut) {
        const Doubles values = load(points + j * kFanOut);
        distances =
            accumulate<N, true>(distances, gap_between(entries.low[at], entries.high[at], values, values));
      }
      if (xsimd::none(distances < keeper.limits())) return;
      if (level > 1) return scan(level - 1, block * kFanOut + child, ~0U);
      scan_leaf(block * kFanOut + child);
    });
  }
};

template <Norm N>
void list_nearest(const BoxLevels& tree, size_t leaf, size_t count, std::uint64_t* keys) {
  with_cols(tree.cols, [&](auto cols) {
    for (size_t first = 0; first < count; first += kWidth) {
      const auto picked = lane_numbers<double>() < static_cast<double>(count - first);
      KeepNearest empty;
      for (Doubles& key : empty.keys) key = xsimd::select(picked, Doubles(kLargest), Doubles(0.0));
      LaneSearch<N, cols(), KeepNearest> search(tree, leaf * kFanOut + first, empty);
      search.run(leaf, picked);
      for (size_t k = 0; k < kNearestKeys; k += kWidth) {
        transpose(search.keeper.keys + k);
        for (size_t lane = 0; lane < kWidth; ++lane) {
          xsimd::bitwise_cast<std::uint64_t>(search.keeper.keys[k + lane])
              .store_unaligned(keys + (first + lane) * kNearestKeys + k);
        }
      }
    }
  });
}

template <Norm N>
void closest_foreign(const BoxLevels& tree, size_t leaf, unsigned picked, ClosestPair& best) {
  const std::uint32_t group = tree.levels[0].group[leaf * kFanOut + lowest_bit(picked)];
  with_cols(tree.cols, [&](auto cols) {
    for (size_t first = leaf * kFanOut; picked != 0; first += kWidth, picked >>= kWidth) {
      const unsigned bits = picked & ((1U << kWidth) - 1);
      if (bits == 0) continue;
      const auto lanes = Doubles::batch_bool_type::from_mask(bits);
      LaneSearch<N, cols(), KeepForeign> search(tree, first, {best, group, first, lanes});
      search.run(leaf, lanes);
      best = search.keeper.best;
    }
  });
}

template <Norm N>
constexpr NormBoxKernels norm_table() {
  return {list_nearest<N>, closest_foreign<N>};
}

constexpr BoxKernels box_table() {
  return {visit_near, {norm_table<Norm::l2>(), norm_table<Norm::l1>(), norm_table<Norm::linf>()}};
}

}  // namespace

COVEY_DEFINE_KERNELS(BoxKernels, box_table);

}  // namespace covey::simd
