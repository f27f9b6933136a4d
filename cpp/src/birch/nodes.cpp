#include "birch/nodes.hpp"

#include <algorithm>
#include <new>

#include "core/machine.hpp"
#include "core/team.hpp"

namespace covey::cf {
namespace {

// Slabs double up to this size, so small trees stay small and large ones lie on huge pages.
constexpr std::size_t kLargestSlab = std::size_t{32} << 20;

simd::CfLayout lay_out(std::size_t cols, std::size_t fan_out, Search search, std::size_t lanes) {
  require_memory(12 * (static_cast<double>(fan_out) + 1) * (static_cast<double>(cols) + 2),
                 "One node of the CF-tree", "Lower branching_factor.");
  const std::size_t slots = round_up(fan_out + 1, simd::kCfRun);
  const bool in_columns = search == Search::columns;
  simd::CfLayout layout{};
  layout.cols = cols;
  layout.fan_out = fan_out;
  layout.in_columns = in_columns;
  layout.padded_cols = in_columns ? cols : round_up(cols, lanes);
  layout.slot_stride = in_columns ? 1 : layout.padded_cols;
  layout.col_stride = in_columns ? slots : 1;
  while (layout.slot_bits < slots - 1) layout.slot_bits = 2 * layout.slot_bits + 1;

  std::size_t end = sizeof(Node);
  const auto extend = [&](std::size_t bytes) { return end = round_up(end + bytes, alignof(Node)); };
  layout.entries_at = extend((in_columns ? slots : fan_out + 1) * layout.padded_cols * sizeof(double));
  layout.origin_at = extend((fan_out + 1) * sizeof(Entry));
  if (!in_columns) {
    layout.screen_at = extend(layout.padded_cols * sizeof(double));
    extend(round_up(fan_out + 1, lanes) * layout.padded_cols * sizeof(float));
  }
  layout.node_bytes = end;
  return layout;
}

}  // namespace

Nodes::Nodes(std::size_t cols, std::size_t fan_out, Search search)
    : layout_(lay_out(cols, fan_out, search, kernels_->lanes)) {}

Node* Nodes::add() {
  const std::size_t bytes = layout_.node_bytes;
  if (slabs_.empty() || (count_ - slabs_.back().first_node) * bytes == slabs_.back().bytes.size()) {
    const std::size_t more = std::max<std::size_t>(1, std::min(count_, kLargestSlab / bytes));
    require_memory(static_cast<double>((count_ + more) * bytes), "The CF-tree",
                   "Raise threshold, or set max_subclusters.");
    slabs_.push_back({Buffer<char>(more * bytes), count_});
  }
  Slab& slab = slabs_.back();
  Node* node = new (slab.bytes.data() + (count_++ - slab.first_node) * bytes) Node{0, nullptr, 1.0, 0};
  if (layout_.in_columns) std::fill_n(simd::means_of(node), layout_.cols * layout_.col_stride, simd::kCfFar);
  return node;
}

void Nodes::keep_first(std::size_t count) {
  while (!slabs_.empty() && slabs_.back().first_node >= count) slabs_.pop_back();
  count_ = count;
}

void Nodes::read_mean(Node* node, std::size_t slot, double* out) const {
  const double* mean = simd::means_of(node) + slot * layout_.slot_stride;
  if (layout_.in_columns) {
    for (std::size_t j = 0; j < layout_.cols; ++j) out[j] = mean[j * layout_.col_stride];
  } else {
    std::copy_n(mean, layout_.cols, out);
  }
}

void Nodes::write(Node* node, std::size_t slot, const Entry& entry, const double* mean) const {
  entries(node)[slot] = entry;
  kernels_->set_mean(layout_, node, slot, mean);
}

void Nodes::append(Node* node, const Entry& entry, const double* mean) const {
  write(node, node->size, entry, mean);
  ++node->size;
}

void Nodes::resize(Node* node, std::size_t size) const {
  if (layout_.in_columns && size < node->size) {
    for (std::size_t j = 0; j < layout_.cols; ++j) {
      std::fill_n(simd::means_of(node) + j * layout_.col_stride + size, node->size - size, simd::kCfFar);
    }
  }
  node->size = size;
}

}  // namespace covey::cf
