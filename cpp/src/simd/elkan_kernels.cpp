#include "simd/elkan_kernels.hpp"

#include "simd/screen_lanes.hpp"

namespace covey::simd {
namespace {

constexpr size_t kWidth = kLanes<float>;
constexpr float kMargin = 0x1p-19F;  // covers a few roundings, and the tag in a score's lowest bits

struct Halves {
  Ints low;
  Ints high;
};

COVEY_INLINE Halves load_halves(const std::uint16_t* steps) {
  const Ints words = load(reinterpret_cast<const std::int32_t*>(steps));
  return {words & kMostSteps, (words >> 16) & kMostSteps};
}

COVEY_INLINE void store_halves(const Halves& halves, std::uint16_t* steps) {
  (halves.low | (halves.high << 16)).store_unaligned(reinterpret_cast<std::int32_t*>(steps));
}

// A bound of more steps than this rules its set out.
COVEY_INLINE Ints steps_within(float distance, float per_step) {
  return {static_cast<std::int32_t>(lesser(distance * per_step, static_cast<float>(kMostSteps)))};
}

COVEY_INLINE Ints in_steps(Floats distances, float per_step) {
  return xsimd::to_int(xsimd::min(distances * per_step, Floats(kMostSteps)));
}

// Also takes NaN to zero.
COVEY_INLINE Floats not_negative(Floats values) { return xsimd::select(values > 0.0F, values, Floats(0.0F)); }

COVEY_INLINE Floats lower_bound(Floats score) {
  return xsimd::sqrt(not_negative(score * (1 - kMargin) - kScreenUnderflow));
}

size_t widen(const SetBounds& given, size_t count, const std::int32_t* labels, const float* center_drifts,
             const std::uint16_t* set_drifts, std::uint32_t* doubtful) {
  const SetBounds bounds = given;
  size_t listed = 0;
  for (size_t row = 0; row < count; ++row) {
    const float upper = bounds.upper[row] = (bounds.upper[row] + center_drifts[labels[row]]) * (1 + 0x1p-22F);
    std::uint16_t* steps = bounds.lower + row * bounds.sets;
    Ints least(kMostSteps);
    for (size_t set = 0; set < bounds.sets; set += 2 * kWidth) {
      prefetch(steps + set + 1024);
      const Halves was = load_halves(steps + set);
      const Halves drift = load_halves(set_drifts + set);
      const Halves now{xsimd::max(was.low - drift.low, Ints(0)), xsimd::max(was.high - drift.high, Ints(0))};
      store_halves(now, steps + set);
      least = xsimd::min(least, xsimd::min(now.low, now.high));
    }
    doubtful[listed] = static_cast<std::uint32_t>(row);
    listed += xsimd::any(least <= steps_within(upper, bounds.per_step)) ? 1 : 0;
  }
  return listed;
}

void list_sets(const SetBounds& given, const Meetings& given_own, size_t most, Meetings& listed,
               std::uint32_t* ends, std::uint8_t* is_crowded) {
  const SetBounds bounds = given;
  const Meetings own = given_own;
  const Meetings out = listed;
  size_t size = out.count;
  for (size_t i = 0; i < own.count; ++i) {
    const std::uint32_t row = own.rows[i];
    const std::uint16_t* lower = bounds.lower + row * bounds.sets;
    const Ints reach = steps_within(bounds.upper[row] = own.upper[i], bounds.per_step);
    // The list is written whether or not it is wanted, and then kept or dropped without a branch.
    out.sets[size] = own.sets[i];
    std::uint32_t* end = out.sets + size + 1;
    std::uint64_t any = 0;
    for (size_t set = 0; set < bounds.sets; set += 2 * kWidth) {
      const Halves steps = load_halves(lower + set);
      const std::uint64_t near = (steps.low <= reach).mask() | (steps.high <= reach).mask() << kWidth;
      const std::uint64_t own_bit = std::uint64_t{own.sets[i] - set < 2 * kWidth}
                                    << own.sets[i] % (2 * kWidth);
      end = append_set_lanes<2 * kWidth>(near & ~own_bit, set, end);
      any |= near;
    }
    const auto count = static_cast<size_t>(end - out.sets) - size;
    const size_t kept = count * static_cast<size_t>((count <= most) & (any != 0));
    size_t at = 0;
    do {
      Vec<std::uint32_t>(row).store_unaligned(out.rows + size + at);
    } while ((at += kWidth) < kept);
    is_crowded[i] = count > most ? 1 : 0;
    ends[i] = static_cast<std::uint32_t>(size += kept);
  }
  listed.count = size;
}

// Lane i is the dot product of `rows[i]` and `centers[i]`.
COVEY_INLINE Ints dot_each(const float* const* rows, const float* const* centers, size_t words) {
  constexpr size_t kTogether = 4;
  Ints sums[kWidth];
  for (size_t i = 0; i < kWidth; i += kTogether) {
    Ints sum[kTogether] = {0, 0, 0, 0};
    size_t j = 0;
    do {
      unrolled<kTogether>([&](size_t t) {
        sum[t] = CoarseProducts::add(load(rows[i + t] + j), load(centers[i + t] + j), sum[t]);
      });
    } while ((j += kWidth) < words);
    unrolled<kTogether>([&](size_t t) { sums[i + t] = sum[t]; });
  }
  return sum_each(sums);
}

void meet(const FramedRows& given_rows, const CoarseSets& given_sets, const Meetings& given,
          RowsAhead ahead) {
  const FramedRows rows = given_rows;
  const CoarseSets sets = given_sets;
  const Meetings meetings = given;
  const size_t steps = (meetings.count + kWidth - 1) / kWidth * sets.members;
  const size_t fetch_each_step = steps == 0 ? 0 : (ahead.count + steps - 1) / steps;
  size_t fetched = 0;
  for (size_t first = 0; first < meetings.count; first += kWidth) {
    const float* row[kWidth];
    alignas(64) float row_norms[kWidth];
    alignas(64) std::int32_t first_members[kWidth];
    for (size_t i = 0; i < kWidth; ++i) {
      const size_t at = lesser(first + i, meetings.count - 1);
      row[i] = rows.values + meetings.rows[at] * rows.stride;
      row_norms[i] = rows.norms[meetings.rows[at]];
      first_members[i] = static_cast<std::int32_t>(meetings.sets[at]);
    }
    const Floats row_unit = coarse_unit(load(row_norms)) * -2.0F;
    Floats least(kInfinity<float>);
    Floats second = least;
    Floats least_error(0.0F);
    Ints nearest = load(first_members);
    for (size_t offset = 0; offset < sets.members * sets.sets; offset += sets.sets) {
      for (const size_t end = lesser(ahead.count, fetched + fetch_each_step); fetched < end; ++fetched) {
        const char* next = static_cast<const char*>(ahead.first) + ahead.rows[fetched] * ahead.stride;
        for (size_t at = 0; at < ahead.bytes; at += 64) prefetch(next + at);
      }
      const float* center[kWidth];
      alignas(64) float center_norms[kWidth];
      for (size_t i = 0; i < kWidth; ++i) {
        const size_t number = lesser(first_members[i] + offset, sets.count - 1);
        center[i] = sets.centers.values + number * rows.stride;
        center_norms[i] = sets.centers.norms[number];
      }
      const Floats dots = xsimd::to_float(dot_each(row, center, rows.stride));
      const Floats norms = load(row_norms) + load(center_norms);
      const Floats unit = row_unit * coarse_unit(load(center_norms));  // negative
      const Floats error = norms * sets.error - unit * (sets.rounding * kCoarseLength * kCoarseLength);
      const Ints member = load(first_members) + static_cast<std::int32_t>(offset);
      const Floats score =
          xsimd::select(xsimd::batch_bool_cast<float>(member < static_cast<std::int32_t>(sets.count)),
                        not_negative(xsimd::fma(dots, unit, norms - error)), Floats(kInfinity<float>));
      nearest = xsimd::select(xsimd::batch_bool_cast<std::int32_t>(score < least), member, nearest);
      least_error = xsimd::select(score < least, error, least_error);
      second = xsimd::min(second, xsimd::max(least, score));
      least = xsimd::min(least, score);
    }
    const Floats most = (least + least_error * 2.1F + kScreenUnderflow) * (1 + kMargin);
    nearest.store_unaligned(meetings.nearest + first);
    xsimd::select(most > 0.0F, xsimd::sqrt(most), Floats(kInfinity<float>))
        .store_unaligned(meetings.upper + first);
    lower_bound(least).store_unaligned(meetings.lower + first);
    lower_bound(second).store_unaligned(meetings.lower_others + first);
  }
}

void find_winners(const Meetings& given, const std::uint32_t* ends, size_t count, std::int32_t* winners) {
  const Meetings meetings = given;
  for (size_t i = 0, begin = 0; i < count; begin = ends[i++]) {
    const auto in_run = [&](size_t at) {
      return lane_numbers<float>() < static_cast<float>(ends[i] - static_cast<std::uint32_t>(at));
    };
    Floats reach(kInfinity<float>);
    for (size_t at = begin; at < ends[i]; at += kWidth)
      reach = xsimd::select(in_run(at), xsimd::min(reach, load(meetings.upper + at)), reach);
    reach = least_in_all_lanes(reach);
    size_t winner = 0;
    std::uint64_t seen = 0;
    std::uint64_t rivals = 0;
    for (size_t at = begin; at < ends[i]; at += kWidth) {
      const std::uint64_t near = (in_run(at) & (load(meetings.lower + at) <= reach)).mask();
      rivals |= (near & (near - 1)) | (seen != 0 ? near : 0) |
                (in_run(at) & (load(meetings.lower_others + at) <= reach)).mask();
      winner += near != 0 ? at + lowest_bit(near | std::uint64_t{1} << kWidth) : 0;
      seen |= near;
    }
    winners[i] = rivals == 0 ? static_cast<std::int32_t>(winner) : -1;
  }
}

void keep_bounds(const Meetings& given, const SetBounds& given_bounds) {
  const Meetings meetings = given;
  const SetBounds bounds = given_bounds;
  for (size_t first = 0; first < meetings.count; first += kWidth) {
    alignas(64) std::int32_t steps[kWidth];
    alignas(64) std::uint32_t places[kWidth];
    in_steps(load(meetings.lower + first), bounds.per_step).store_aligned(steps);
    for (size_t i = 0; i < kWidth; ++i) {
      places[i] = meetings.rows[first + i] * static_cast<std::uint32_t>(bounds.sets) +
                  place_of_set(meetings.sets[first + i], kWidth);
    }
    for (size_t i = 0; i < lesser(kWidth, meetings.count - first); ++i)
      bounds.lower[places[i]] = static_cast<std::uint16_t>(steps[i]);
  }
}

// Lowers the scores of a tile's sets. A score's lowest bits say which member of the set gave it.
template <size_t Count>
COVEY_INLINE void score_tile(const FramedRows& rows, const std::uint32_t* picks, size_t count,
                             const Panels& panels, size_t panel, size_t sets, float* scores) {
  const float* header = panels.values + panel * panel_size(panels.words);
  Ints members[Count];
  size_t first_sets[Count];
  for (size_t p = 0; p < Count; ++p) {
    members[p] = Ints(static_cast<std::int32_t>((panel + p) * kWidth / sets));
    first_sets[p] = (panel + p) * kWidth % sets;
  }
  for (size_t first = 0; first < count; first += kSearchRows) {
    const float* values[kSearchRows];
    alignas(64) float norms[kWidth] = {};
    alignas(64) float units[kWidth];
    for (size_t r = 0; r < kSearchRows; ++r) {
      const size_t picked = picks[lesser(first + r, count - 1)];
      values[r] = rows.values + picked * rows.stride;
      norms[r] = rows.norms[picked];
    }
    coarse_unit(load(norms)).store_aligned(units);
    Ints sums[kSearchRows][Count];
    unrolled<kSearchRows * Count>([&](size_t i) { sums[i / Count][i % Count] = Ints(0); });
    multiply_panels<CoarseProducts>(values, header, panels.words, sums);
    COVEY_UNROLL
    for (size_t r = 0; r < kSearchRows; ++r) {
      COVEY_UNROLL
      for (size_t p = 0; p < Count; ++p) {
        const Floats score = not_negative(CoarseProducts::finish(
            sums[r][p], header + p * panel_size(panels.words), norms[r] * (1 - panels.error), units + r));
        const Ints tagged =
            (xsimd::bitwise_cast<std::int32_t>(score) & -std::int32_t{kLargestSet}) | members[p];
        float* least = scores + (first + r) * sets + first_sets[p];
        xsimd::min(load(least), xsimd::bitwise_cast<float>(tagged)).store_unaligned(least);
      }
    }
  }
}

// Turns one row's scores into its bounds, and returns the centre with the least score.
COVEY_INLINE std::int32_t take_scores(const float* scores, const SetBounds& bounds, std::uint16_t* steps) {
  Floats least(kInfinity<float>);
  Ints first_set(0);
  const auto take = [&](size_t set) {
    const Floats score = load(scores + set);
    first_set = xsimd::select(xsimd::batch_bool_cast<std::int32_t>(score < least),
                              Ints(static_cast<std::int32_t>(set)), first_set);
    least = xsimd::min(least, score);
    return in_steps(lower_bound(score), bounds.per_step);
  };
  for (size_t set = 0; set < bounds.sets; set += 2 * kWidth)
    store_halves({take(set), take(set + kWidth)}, steps + set);
  const Ints member = xsimd::bitwise_cast<std::int32_t>(least) & std::int32_t{kLargestSet - 1};
  alignas(64) std::int32_t centers[kWidth];
  (member * static_cast<std::int32_t>(bounds.sets) + first_set + lane_numbers<std::int32_t>())
      .store_aligned(centers);
  return centers[lowest_bit((least == least_in_all_lanes(least)).mask())];
}

void bound_all(const FramedRows& rows, const std::uint32_t* picks, size_t count, const Panels& given_panels,
               const SetBounds& given, float* scores, std::int32_t* guesses) {
  const Panels panels = given_panels;
  const SetBounds bounds = given;
  for (size_t i = 0; i < (count + kSearchRows - 1) / kSearchRows * kSearchRows * bounds.sets; i += kWidth)
    Floats(kFarScore).store_unaligned(scores + i);
  // The rows go by while a tile of panels stays in the first-level cache.
  constexpr size_t most = CoarseProducts::kTilePanels;
  for (size_t panel = 0; panel < panels.count; panel += tile_panels(panels.count - panel, most)) {
    with_constant<most>(tile_panels(panels.count - panel, most), [&](auto size) {
      score_tile<size()>(rows, picks, count, panels, panel, bounds.sets, scores);
    });
  }
  for (size_t i = 0; i < count; ++i)
    guesses[i] = take_scores(scores + i * bounds.sets, bounds, bounds.lower + picks[i] * bounds.sets);
}

void sketch(const FramedRows& given_rows, size_t count, const Panels& given_axes, float factor,
            const FramedRows& given_out) {
  constexpr size_t kPanels = 2;
  const FramedRows rows = given_rows;
  const Panels axes = given_axes;
  const FramedRows out = given_out;
  for (size_t panel = 0; panel < axes.count; panel += kPanels) {
    const float* header = axes.values + panel * panel_size(axes.words);
    for (size_t first = 0; first < count; first += kSearchRows) {
      const auto row = [&](size_t r) { return lesser(first + r, count - 1); };
      const float* values[kSearchRows];
      unrolled<kSearchRows>([&](size_t r) { values[r] = rows.values + row(r) * rows.stride; });
      Ints sums[kSearchRows][kPanels];
      unrolled<kSearchRows * kPanels>([&](size_t i) { sums[i / kPanels][i % kPanels] = Ints(0); });
      multiply_panels<CoarseProducts>(values, header, axes.words, sums);
      COVEY_UNROLL
      for (size_t r = 0; r < kSearchRows; ++r) {
        const Floats unit = coarse_unit(Floats(rows.norms[row(r)])) * (-0.5F * factor);  // A panel has −2.
        unrolled<kPanels>([&](size_t p) {
          (xsimd::to_float(sums[r][p]) * load(header + p * panel_size(axes.words) + kWidth) * unit)
              .store_aligned(out.values + row(r) * out.stride + (panel + p) * kWidth);
        });
      }
    }
  }
  for (size_t i = 0; i < count; ++i) {
    float* values = out.values + i * out.stride;
    values[out.stride - 1] = 0;
    Floats kept(0.0F);
    for (size_t j = 0; j < out.stride; j += kWidth)
      kept = xsimd::fma(load(values + j), load(values + j), kept);
    out.norms[i] = rows.norms[i] + axes.error * (rows.norms[i] + kScreenUnderflow);
    values[out.stride - 1] = xsimd::sqrt(not_negative(Floats(out.norms[i] - xsimd::reduce_add(kept)))).get(0);
  }
}

constexpr ElkanKernels elkan_table() {
  return {widen, list_sets, meet, find_winners, keep_bounds, bound_all, sketch};
}

}  // namespace

COVEY_DEFINE_KERNELS(ElkanKernels, elkan_table);

}  // namespace covey::simd
