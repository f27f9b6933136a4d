#include "agnes/screen.hpp"

#include <algorithm>
#include <numeric>

namespace covey::hierarchy {
namespace {

constexpr float kGone = std::numeric_limits<float>::infinity();
constexpr float kUntrusted = -1e36F;       // a spread that makes every lower bound zero
constexpr double kRounding = 1 - 0x1p-20;  // covers the float32 arithmetic that turns a value into a cost

}  // namespace

Screen::Screen(const MatrixView<double>& points, std::size_t list_length, Team& team)
    : team_(team),
      dims_(points.cols),
      frame_(points, false),
      offset_frame_(frame_.without_origin()),
      offsets_(dims_),
      rows_(storage_.reserve(points.rows, frame_.stride())),
      scan_(team),
      found_(0, list_length),
      slot_of_(points.rows),
      live_(points.rows) {
  std::iota(slot_of_.begin(), slot_of_.end(), Id{0});
  id_at_ = slot_of_;
  scan_.reset(live_);
  PerWorker<FramedBuffer> buffers(team.size());
  team.for_blocks(
      {live_, rows_per_task(8 * dims_)}, [&](std::size_t begin, std::size_t end, std::size_t worker) {
        store(frame_.move_in(simd::pick_all(points.slice(begin, end)), buffers[worker]), end - begin, begin);
      });
  tiles_.assign(rows_, live_, dims_, frame_, &team_);
}

void Screen::store(const simd::FramedRows& framed, std::size_t count, std::size_t first_slot) {
  for (std::size_t i = 0, slot = first_slot; i < count; ++i, ++slot) {
    if (frame_.is_usable() && framed.norms[i] < simd::kLargestScreenNorm) {
      std::copy_n(framed.values + i * framed.stride, rows_.stride, rows_.values + slot * rows_.stride);
      rows_.norms[slot] = framed.norms[i];
    } else {
      std::fill_n(rows_.values + slot * rows_.stride, rows_.stride, 0.0F);
      rows_.norms[slot] = 0;
      scan_.spread[slot] = kUntrusted;
    }
  }
}

void Screen::set_leverage(Id id, double leverage) {
  scan_.leverage[slot_of_[id]] = leverage < 1e30 ? static_cast<float>(std::max(leverage, 1e-30)) : kGone;
}

void Screen::move(Id id, const double* point, const double* remainder, double spread) {
  const std::size_t slot = slot_of_[id];
  scan_.spread[slot] = static_cast<float>(std::min(spread * frame_.scale() * frame_.scale(), 1e30));
  for (std::size_t j = 0; j < dims_; ++j) offsets_[j] = (point[j] - frame_.origin()[j]) + remainder[j];
  store(offset_frame_.move_in(simd::pick_all(MatrixView<double>{offsets_.data(), 1, dims_}), moved_), 1,
        slot);
  tiles_.update(rows_, id_at_.size(), slot);
}

void Screen::remove(Id id) {
  scan_.spread[slot_of_[id]] = kGone;
  id_at_[slot_of_[id]] = kNone;
  --live_;
}

void Screen::drop_removed() {
  const Buffer<float> spread = std::move(scan_.spread);
  const Buffer<float> leverage = std::move(scan_.leverage);
  scan_.reset(live_);
  Id slot = 0;
  for (std::size_t old = 0; old < id_at_.size(); ++old) {
    if (old % 256 == 0) team_.poll();
    if (id_at_[old] == kNone) continue;
    if (slot != old)
      std::copy_n(rows_.values + old * rows_.stride, rows_.stride, rows_.values + slot * rows_.stride);
    rows_.norms[slot] = rows_.norms[old];
    scan_.spread[slot] = spread[old];
    scan_.leverage[slot] = leverage[old];
    id_at_[slot] = id_at_[old];
    slot_of_[id_at_[slot]] = slot;
    ++slot;
  }
  id_at_.resize(live_);
  tiles_.assign(rows_, live_, dims_, frame_, &team_);
}

TileGaps Screen::make_gaps() const {
  return {live_, simd::kSiftPatch, kRounding / frame_.scale() / frame_.scale()};
}

void Screen::use_costs(const Cost& exact) {
  scan_.recheck = nullptr;
  scan_.unit = 1;
  if (!exact) return;
  scan_.recheck = [this, &exact](Id a, Id b) {
    if (dims_ > 256 && (a + b) % 64 == 0) team_.poll();  // A whole tile of these would take too long.
    return exact(id_at_[a], id_at_[b]);
  };
  scan_.unit = frame_.scale() * frame_.scale() / kRounding;
}

auto Screen::tiles_from(const simd::FramedRows& rows) const {
  return [this, rows](RowRange from, RowRange to, float* out, std::size_t) {
    tiles_.lower_bounds(rows_from(rows, from.begin), from.size(), to, out, ListScan::kWidth);
  };
}

void Screen::write_list(std::size_t found, ShortList list) {
  const double to_cost = scan_.recheck ? 1 : kRounding / (frame_.scale() * frame_.scale());
  for (std::size_t place = 0; place < found_.length(); ++place) {
    const auto [slot, cost] = found_[found][place];
    list.set(place, {slot == kNone ? kNone : id_at_[slot], cost * to_cost});
  }
}

std::vector<Id> Screen::renew(Span<Id> ids, const Cost& exact, ShortLists& lists) {
  const bool renews_all = 2 * ids.size() > live_;
  // Packing anew costs about as much as 64 queries.
  const std::size_t gone = id_at_.size() - live_;
  if (gone > 0 && (renews_all || gone * std::max<std::size_t>(ids.size(), 1024) > 64 * live_)) drop_removed();
  use_costs(exact);
  if (renews_all) {
    scan_.scan_all(tiles_from(rows_), found_);
    for (std::size_t slot = 0; slot < live_; ++slot) write_list(slot, lists[id_at_[slot]]);
    return id_at_;
  }
  std::vector<Id> slots(ids.size());
  const simd::FramedRows queries = moved_.reserve(ids.size(), rows_.stride);
  for (std::size_t i = 0; i < ids.size(); ++i) {
    slots[i] = slot_of_[ids[i]];
    std::copy_n(rows_.values + slots[i] * rows_.stride, rows_.stride, queries.values + i * rows_.stride);
    queries.norms[i] = rows_.norms[slots[i]];
  }
  scan_.scan_some(slots, dims_, tiles_from(queries), found_);
  for (std::size_t i = 0; i < ids.size(); ++i) write_list(i, lists[ids[i]]);
  return {ids.begin(), ids.end()};
}

void Screen::renew_by_tiles(Span<Id> ids, const Cost& exact, TileGaps& gaps, ShortLists& lists) {
  use_costs(exact);
  scan_.scan_all(tiles_from(rows_), found_, &gaps);
  for (const Id id : ids) write_list(slot_of_[id], lists[id]);
}

}  // namespace covey::hierarchy
