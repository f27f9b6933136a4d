#include "simd/merge_kernels.hpp"

#include "simd/lanes.hpp"

namespace covey::simd {
namespace {

using std::uint32_t;

constexpr size_t kWidth = kLanes<double>;
constexpr double kFar = kInfinity<double>;

// The least of the vectors that it takes in turn, and the first place that has it.
class Least {
 public:
  explicit COVEY_INLINE Least(double first) : places_(lane_numbers<double>() + first) {}

  COVEY_INLINE void take(Doubles values) {
    where_ = xsimd::select(values < least_, places_, where_);
    least_ = xsimd::min(least_, values);
    places_ += static_cast<double>(kWidth);
  }

  COVEY_INLINE uint32_t find(double& value) const {
    const Doubles best = least_in_all_lanes(least_);
    value = best.get(0);
    return static_cast<uint32_t>(
        least_in_all_lanes(xsimd::select(least_ == best, where_, Doubles(kFar))).get(0));
  }

 private:
  Doubles places_;
  Doubles least_{kFar};
  Doubles where_{0.0};
};

// All the costs of one slot: those to the slots before it, which are gathered in `column`, and then its row.
class Costs {
 public:
  COVEY_INLINE Costs(double* column, double* row, size_t slot)
      : parts_{column, row}, turn_(slot / kWidth * kWidth) {
    xsimd::select(lane_numbers<double>() < static_cast<double>(slot - turn_), load(column + turn_),
                  load(row + turn_))
        .store_aligned(row + turn_);
  }

  COVEY_INLINE double* at(size_t slot) const { return parts_[slot >= turn_ ? 1 : 0] + slot; }

 private:
  double* parts_[2];
  size_t turn_;
};

template <class At>
COVEY_INLINE void make_offer(const Agglomeration& state, size_t slot, size_t first, const At& at) {
  const Doubles born(state.born[slot]);
  Least least(static_cast<double>(first));
  for (size_t j = first; j < state.size; j += kWidth) {
    least.take(xsimd::select(load(state.born + j) < born, load(at(j)), Doubles(kFar)));
  }
  state.nearest[slot] = least.find(state.offer[slot]);
}

// The points after a point are the only clusters that are older.
COVEY_INLINE void offer_point(const Agglomeration& state, size_t slot) {
  make_offer(state, slot, slot / kWidth * kWidth, [row = state.rows[slot]](size_t j) { return row + j; });
}

COVEY_INLINE void offer_union(const Agglomeration& state, size_t slot) {
  for (const uint32_t* k = state.live; *k < slot; ++k) state.columns[0][*k] = state.rows[*k][slot];
  const Costs costs(state.columns[0], state.rows[slot], slot);
  make_offer(state, slot, 0, [&](size_t j) { return costs.at(j); });
}

void open(const Agglomeration& state, size_t begin, size_t end) {
  for (size_t slot = begin; slot < end; ++slot) offer_point(state, slot);
}

// The union takes the lower slot, a, which has the shorter column.
template <Update Kind>
COVEY_INLINE void unite(Agglomeration& state, uint32_t a, uint32_t b, double cost) {
  double* const* const rows = state.rows;
  double* const column_a = state.columns[0];
  double* const column_b = state.columns[1];
  state.born[a] = state.born[b] = state.offer[b] = kFar;
  uint32_t* place = state.live++;
  uint32_t k = *place;
  for (; k < a; k = std::exchange(*++place, k)) {
    column_a[k] = rows[k][a];
    column_b[k] = rows[k][b];
  }
  for (; k < b; k = std::exchange(*++place, k)) column_b[k] = rows[k][b];
  const Costs from_a(column_a, rows[a], a);
  const Costs from_b(column_b, rows[b], b);

  const double weight = state.weights[a] + state.weights[b];
  const double share_a = state.shares_by_weight ? state.weights[a] / weight : 0.5;
  const double share_b = state.shares_by_weight ? state.weights[b] / weight : 0.5;
  Least least(0);
  for (size_t j = 0; j < state.size; j += kWidth) {
    const Doubles x = load(from_a.at(j));
    const Doubles y = load(from_b.at(j));
    Doubles both = Kind == Update::greatest ? xsimd::max(x, y) : x * share_a + y * share_b;
    if constexpr (Kind == Update::centroid) both -= share_a * share_b * cost;
    if constexpr (Kind == Update::ward) {
      const Doubles third = load(state.weights + j);
      both += (x * share_b + y * share_a - cost) * (third / (third + weight));
    }
    both = xsimd::select(load(state.born + j) < kFar, both, Doubles(kFar));
    both.store_aligned(from_a.at(j));
    least.take(both);
  }
  const size_t turn = a / kWidth * kWidth;
  load(rows[a] + turn).store_aligned(column_a + turn);
  state.weights[a] = weight;
  state.born[a] = static_cast<double>(state.done);
  state.nearest[a] = least.find(state.offer[a]);
  for (const uint32_t* other = state.live; *other < a; ++other) rows[*other][a] = column_a[*other];
}

// Two short passes take less time than one that keeps track of places.
COVEY_INLINE uint32_t cheapest_offer(const Agglomeration& state) {
  constexpr size_t kVectors = kSlotBlock / kWidth;
  Doubles least[kVectors];
  for (Doubles& lanes : least) lanes = Doubles(kFar);
  for (size_t j = 0; j < state.size; j += kSlotBlock)
    unrolled<kVectors>(
        [&](size_t v) { least[v] = xsimd::min(least[v], load(state.offer + j + v * kWidth)); });
  unrolled<kVectors - 1>([&](size_t v) { least[0] = xsimd::min(least[0], least[v + 1]); });
  const Doubles best = least_in_all_lanes(least[0]);
  for (size_t j = 0; j < state.size; j += kWidth) {
    const std::uint64_t found = (load(state.offer + j) == best).mask();
    if (found != 0) return static_cast<uint32_t>(j + lowest_bit(found));
  }
  return *state.live;
}

template <Update Kind>
void merge(Agglomeration& given, size_t steps, size_t until) {
  Agglomeration state = given;  // A local copy, which the stores cannot alias.
  for (; steps > 0 && state.done < until; --steps) {
    const uint32_t slot = cheapest_offer(state);
    const double cost = state.offer[slot];
    const uint32_t other = state.nearest[slot];
    if (state.born[other] < state.born[slot]) {
      const uint32_t a = lesser(slot, other);
      const uint32_t b = slot ^ other ^ a;
      state.merges[state.done++] = {a, b, cost};
      unite<Kind>(state, a, b, cost);
    } else if (state.born[slot] > 0) {
      offer_union(state, slot);
    } else {
      offer_point(state, slot);
    }
  }
  given = state;
}

void span(Spanning& given, size_t steps) {
  Spanning state = given;
  const auto size = static_cast<std::ptrdiff_t>(state.size);
  constexpr auto kStep = static_cast<std::ptrdiff_t>(kWidth);
  const std::ptrdiff_t first = size - (size + kStep - 1) / kStep * kStep;  // so that no vector overruns a row
  for (; steps > 0 && state.done + 1 < state.size; --steps) {
    const uint32_t last = state.done == 0 ? 0 : state.merges[state.done - 1].b;
    uint32_t* place = state.waiting++;
    for (uint32_t k = *place; k < last; k = std::exchange(*++place, k)) {
      state.gap[k] = lesser(state.gap[k], state.rows[k][last]);
    }
    Least least(static_cast<double>(first));
    std::ptrdiff_t j = first;
    for (const std::ptrdiff_t turn = last == 0 ? size : last + 1; j + kStep <= turn; j += kStep) {
      least.take(load(state.gap + j));
    }
    const double* row = state.rows[last];
    auto is_later = lane_numbers<double>() > static_cast<double>(last - j);
    for (; j < size; j += kStep, is_later = Doubles::batch_bool_type(true)) {
      const Doubles costs = xsimd::select(is_later, load(row + j), Doubles(kFar));
      const Doubles gaps = xsimd::min(load(state.gap + j), xsimd::max(costs, load(state.floor + j)));
      gaps.store_unaligned(state.gap + j);
      least.take(gaps);
    }
    Merge& edge = state.merges[state.done++];
    edge.a = last;
    edge.b = least.find(edge.cost);
    state.gap[edge.b] = state.floor[edge.b] = kFar;
  }
  given = state;
}

constexpr MergeKernels merge_table() {
  return {open,
          {merge<Update::greatest>, merge<Update::mean>, merge<Update::ward>, merge<Update::centroid>},
          span};
}

}  // namespace

COVEY_DEFINE_KERNELS(MergeKernels, merge_table);

}  // namespace covey::simd
