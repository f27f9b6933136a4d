// The greedy merges keep the offers of closest_pairs.cpp, but in an array, and a vector scan finds the
// cheapest. A pair belongs to its younger cluster, so a growing hub does not make the others search again.
#include "agnes/triangle.hpp"

#include <algorithm>
#include <numeric>
#include <string>
#include <utility>

#include "agnes/formulas.hpp"
#include "core/machine.hpp"

namespace covey::hierarchy {
namespace {

using simd::kSlotBlock;

// A merge scans every slot, so the dead are dropped once they are this many in ten.
constexpr std::size_t kDeadTenths = 4;
constexpr std::size_t kFewSlots = 32;

simd::Update update_of(Linkage linkage) {
  if (linkage == Linkage::complete) return simd::Update::greatest;
  if (linkage == Linkage::ward) return simd::Update::ward;
  return is_mean(linkage) ? simd::Update::mean : simd::Update::centroid;
}

// Renumbers the `count` live slots from 0, in their order. `points` holds a point of each slot's cluster.
void drop_dead(simd::Agglomeration& state, std::size_t count, Triangle& costs, std::vector<Id>& points,
               Team& team) {
  costs.keep({state.live, count}, team);
  std::vector<Id> renamed(state.size, kNone);
  for (Id slot = 0; slot < count; ++slot) renamed[state.live[slot]] = slot;
  for (Id slot = 0; slot < count; ++slot) {
    const Id old = std::exchange(state.live[slot], slot);
    const Id nearest = renamed[state.nearest[old]];
    state.nearest[slot] = nearest != kNone ? nearest : slot;  // An offer to itself is as stale.
    for (double* values : {state.weights, state.born, state.offer}) values[slot] = values[old];
    points[slot] = points[old];
  }
  for (double* values : {state.born, state.offer}) std::fill(values + count, values + state.size, kInfinity);
  state.size = count;
}

}  // namespace

void Triangle::require_room(std::size_t size) {
  if (size < 1000) return;  // Wording the refusal would be a fair part of such a job.
  require_memory(
      static_cast<double>(size * (size - 1)) / 2 * sizeof(double),
      "The matrix of distances between " + std::to_string(size) + " clusters",
      "Single and Ward linkage on points need no matrix, nor does average linkage under cosine; or let Birch "
      "condense the rows first.");
}

Triangle::Triangle(std::size_t size) {
  require_room(size);
  const std::size_t width = round_up(size, kSlotBlock);
  values_.resize(width * (width + kSlotBlock) / 2);
  lay_out(size);
}

void Triangle::lay_out(std::size_t size) {
  const std::size_t width = round_up(size, kSlotBlock);
  rows_.resize(size);
  double* end = values_.data();
  for (std::size_t i = 0; i < size; ++i) {
    end += width - i / kSlotBlock * kSlotBlock;
    rows_[i] = end - width;
  }
}

// No value moves to a later place, so none is overwritten before it is read.
void Triangle::keep(Span<Id> kept, Team& team) {
  const std::vector<double*> before = rows_;
  lay_out(kept.size());
  for (std::size_t i = 0; i < kept.size(); ++i) {
    const double* from = before[kept[i]];
    double* to = rows_[i];
    for (std::size_t j = i + 1; j < kept.size(); ++j) to[j] = from[kept[j]];
    if (i % 64 == 63) team.poll();
  }
}

std::vector<Merge> merge_greedily(Triangle& costs, const std::vector<double>& weights, Linkage linkage,
                                  Team& team) {
  const std::size_t size = costs.size();
  const std::size_t width = round_up(size, kSlotBlock);
  Buffer<double> values(5 * width, kInfinity);
  const auto array = [&](std::size_t number) { return values.data() + number * width; };
  std::vector<Id> slots(2 * size);
  std::vector<Merge> merges(size - 1);
  simd::Agglomeration state{costs.rows(),
                            size,
                            linkage != Linkage::weighted && linkage != Linkage::median,
                            array(0),
                            array(1),
                            array(2),
                            slots.data(),
                            {array(3), array(4)},
                            slots.data() + size,
                            merges.data(),
                            0};
  for (Id slot = 0; slot < size; ++slot) {
    state.weights[slot] = weights.empty() ? 1 : weights[slot];
    state.born[slot] = -static_cast<double>(slot);
    state.live[slot] = slot;
  }
  const auto& kernels = simd::kernels<simd::MergeKernels>();
  team.for_blocks({size, rows_per_task(size / 8)},
                  [&](std::size_t begin, std::size_t end, std::size_t) { kernels.open(state, begin, end); });
  const auto merge = kernels.merge[static_cast<int>(update_of(linkage))];
  std::vector<Id> points(state.live, state.live + size);
  while (true) {
    const std::size_t first = state.done;
    const std::size_t until = state.size > kFewSlots ? first + state.size * kDeadTenths / 10 : size - 1;
    while (state.done < until) {
      merge(state, rows_per_task(state.size), until);
      report_merges(team, state.done, size);
    }
    for (std::size_t i = first; i < until; ++i)
      merges[i] = {points[merges[i].a], points[merges[i].b], merges[i].cost};
    if (until + 1 == size) break;
    drop_dead(state, size - until, costs, points, team);
  }
  // Rounding must not put a merge below those of its parts.
  for (std::size_t i = 1; is_reducible(linkage) && i < merges.size(); ++i)
    merges[i].cost = std::max(merges[i].cost, merges[i - 1].cost);
  return merges;
}

std::vector<Merge> span_by_prim(const double* const* rows, std::size_t size, Team& team) {
  const std::size_t width = round_up(size, kSlotBlock) + kSlotBlock;
  Buffer<double> values(2 * width, kInfinity);
  std::vector<Id> waiting(size);
  std::iota(waiting.begin(), waiting.end(), Id{0});
  std::vector<Merge> merges(size - 1);
  simd::Spanning state{rows,          size, &values[width - size], &values[2 * width - size], waiting.data(),
                       merges.data(), 0};
  std::copy_n(rows[0] + 1, size - 1, state.gap + 1);
  std::fill_n(state.floor + 1, size - 1, -kInfinity);
  while (state.done + 1 < size) {
    simd::kernels<simd::MergeKernels>().span(state, rows_per_task(size));
    report_merges(team, state.done, size);
  }
  return merges;
}

}  // namespace covey::hierarchy
