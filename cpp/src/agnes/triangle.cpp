// The greedy merges keep the offers of closest_pairs.cpp, but in an array, and a vector scan finds the
// cheapest. A pair belongs to its younger cluster, so a growing hub does not make the others search again.
#include "agnes/triangle.hpp"

#include <algorithm>
#include <numeric>
#include <string>

#include "agnes/formulas.hpp"
#include "core/machine.hpp"

namespace covey::hierarchy {
namespace {

using simd::kSlotBlock;

// Runs a kernel, whose steps each take a pass over the slots, until it has made all the merges.
template <class State>
void run(void (*kernel)(State&, std::size_t), State& state, Team& team) {
  while (true) {
    kernel(state, rows_per_task(state.size));
    if (state.done + 1 == state.size) return;
    report_merges(team, state.done, state.size);
  }
}

simd::Update update_of(Linkage linkage) {
  if (linkage == Linkage::complete) return simd::Update::greatest;
  if (linkage == Linkage::ward) return simd::Update::ward;
  return is_mean(linkage) ? simd::Update::mean : simd::Update::centroid;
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
  rows_.resize(size);
  double* end = values_.data();
  for (std::size_t i = 0; i < size; ++i) {
    end += width - i / kSlotBlock * kSlotBlock;
    rows_[i] = end - width;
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
  run(kernels.merge[static_cast<int>(update_of(linkage))], state, team);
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
  run(simd::kernels<simd::MergeKernels>().span, state, team);
  return merges;
}

}  // namespace covey::hierarchy
