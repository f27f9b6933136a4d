#include "birch/nodes.hpp"

#include <algorithm>
#include <cmath>
#include <new>

#include "core/machine.hpp"

namespace covey::cf {
namespace {

simd::CfLayout lay_out(std::size_t cols, std::size_t fan_out, Search search, std::size_t lanes) {
  require_memory(12 * (static_cast<double>(fan_out) + 1) * (static_cast<double>(cols) + 2),
                 "One node of the CF-tree", "Lower branching_factor.");
  simd::CfLayout layout{};
  layout.cols = cols;
  layout.fan_out = fan_out;
  layout.in_columns = search == Search::columns;
  layout.padded_cols = layout.in_columns ? cols : round_up(cols, std::max(lanes, simd::kCfRun));
  layout.slots = round_up(fan_out + 1, simd::kCfRun);
  while (layout.slot_bits < layout.slots - 1) layout.slot_bits = 2 * layout.slot_bits + 1;
  layout.entries_at =
      sizeof(Node) + layout.slots * (layout.in_columns ? cols * sizeof(double) : sizeof(float*));
  layout.record_bytes = round_up(layout.padded_cols * (sizeof(double) + sizeof(float)), alignof(Node));
  layout.scale = 1;
  return layout;
}

}  // namespace

Search fastest_search(std::size_t cols) {
  // With narrow vectors, one of float32 for each entry beats many of float64.
  const bool is_narrow = simd::kernels<simd::CfKernels>().lanes < simd::kMaxLanes;
  return cols <= (is_narrow ? 6 : simd::kCfMostColumns) ? Search::columns : Search::screen;
}

Nodes::Nodes(std::size_t cols, std::size_t fan_out, Search search)
    : layout_(lay_out(cols, fan_out, search, kernels_->lanes)),
      nodes_(round_up(layout_.entries_at + (fan_out + 1) * sizeof(Entry), alignof(Node))),
      records_(layout_.record_bytes) {
  if (layout_.in_columns) return;
  origin_.resize(layout_.padded_cols);
  layout_.origin = origin_.data();
  far_screen_.assign(layout_.padded_cols, simd::kCfFarScreen);
}

Node* Nodes::add() {
  Node* node = new (nodes_.add()) Node{layout_.slots, nullptr};
  resize(node, 0);
  return node;
}

void Nodes::keep_first(Counts counts) {
  nodes_.keep_first(counts.nodes);
  records_.keep_first(counts.records);
}

void Nodes::read_mean(Node* node, std::size_t slot, double* out) const {
  if (layout_.in_columns) {
    for (std::size_t j = 0; j < layout_.cols; ++j) out[j] = simd::means_of(node)[j * layout_.slots + slot];
  } else {
    std::copy_n(entries(node)[slot].record, layout_.cols, out);
  }
}

void Nodes::write(Node* node, std::size_t slot, Entry entry, const double* mean) {
  if (layout_.in_columns) {
    for (std::size_t j = 0; j < layout_.cols; ++j) simd::means_of(node)[j * layout_.slots + slot] = mean[j];
  } else {
    if (records_.count() == 0) std::copy_n(mean, layout_.padded_cols, origin_.data());
    if (entry.record == nullptr) entry.record = reinterpret_cast<double*>(records_.add());
    if (mean != entry.record) kernels_->set_record(layout_, entry.record, mean);
    simd::screens_of(node)[slot] = simd::screen_in(entry.record, layout_);
  }
  entries(node)[slot] = entry;
}

void Nodes::append(Node* node, const Entry& entry, const double* mean) {
  write(node, node->size, entry, mean);
  ++node->size;
}

void Nodes::resize(Node* node, std::size_t size) {
  const std::size_t freed = node->size - std::min(size, node->size);
  if (layout_.in_columns) {
    for (std::size_t j = 0; j < layout_.cols; ++j)
      std::fill_n(simd::means_of(node) + j * layout_.slots + size, freed, simd::kCfFar);
  } else {
    std::fill_n(simd::screens_of(node) + size, freed, far_screen_.data());
  }
  node->size = size;
}

void Nodes::recentre(const double* origin, double squared, Team& team) {
  // Keeps the scale low enough that the screen's margin also covers underflow in the reference distance.
  constexpr double kLeastSquared = 1e-280;
  if (squared > kLeastSquared) layout_.scale = std::ldexp(1.0, -std::ilogb(squared) / 2);
  std::copy_n(origin, layout_.padded_cols, origin_.data());
  records_.for_each([&](char* block) {
    auto* record = reinterpret_cast<double*>(block);
    kernels_->set_record(layout_, record, record);
    team.poll();
  });
}

}  // namespace covey::cf
