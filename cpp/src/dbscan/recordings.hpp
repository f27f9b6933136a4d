// A cache of tiles, within a fixed budget of memory.
//
// Where most rows are still short of neighbours, counting has to compare two blocks in full. It records what
// it finds, so that the later passes replay those few bits instead of computing the distances again. Losing a
// recording costs only time.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <vector>

#include "dbscan/reach.hpp"

namespace covey::density {

/// The tiles of one pair of blocks that hold neighbours. Within one block, each leaf's own tile comes first.
class Recording {
 public:
  void clear() { words_.clear(); }
  std::size_t bytes() const { return words_.size() * sizeof(Mask); }

  void add(const Tile& tile) {
    const std::uint32_t count = count_bits(tile.rows);
    words_.push_back(tile.from % kBlockLeaves | tile.to % kBlockLeaves << 8 | count << 16);
    words_.push_back(tile.rows);
    words_.insert(words_.end(), tile.masks, tile.masks + count);
  }

  template <class Body>
  void replay(TreeNode from, TreeNode to, const Body& body) const {
    const std::uint32_t from_base = from.first_leaf / kBlockLeaves * kBlockLeaves;
    const std::uint32_t to_base = to.first_leaf / kBlockLeaves * kBlockLeaves;
    for (const Mask* at = words_.data(); at != words_.data() + words_.size(); at += 2 + (*at >> 16)) {
      body(Tile{from_base + (*at & 0xFF), to_base + (*at >> 8 & 0xFF), at[1], at + 2});
    }
  }

 private:
  std::vector<Mask> words_;
};

class Recordings {
 public:
  Recordings(const Reach& reach, std::size_t bytes)
      : shelves_(ceil_div(reach.leaves(), kBlockLeaves)), room_(static_cast<std::ptrdiff_t>(bytes)) {}

  bool has_room() const { return room_.load(std::memory_order_relaxed) > 0; }

  /// Any thread may call it, until the first `find`.
  void keep(TreeNode from, TreeNode to, const Recording& recording) {
    room_.fetch_sub(static_cast<std::ptrdiff_t>(recording.bytes() + 2 * sizeof(Entry)),
                    std::memory_order_relaxed);
    Shelf& shelf = shelves_[from.first_leaf / kBlockLeaves];
    const std::lock_guard<std::mutex> lock(shelf.mutex);
    shelf.entries.insert(shelf.place_of(key_of(from, to)), {key_of(from, to), recording});
  }

  /// Null if the blocks were not recorded.
  const Recording* find(TreeNode from, TreeNode to) const {
    const Shelf& shelf = shelves_[from.first_leaf / kBlockLeaves];
    const auto found = shelf.place_of(key_of(from, to));
    return found != shelf.entries.end() && found->key == key_of(from, to) ? &found->recording : nullptr;
  }

 private:
  static std::uint64_t key_of(TreeNode from, TreeNode to) { return std::uint64_t{from.id} << 32 | to.id; }

  struct Entry {
    std::uint64_t key;
    Recording recording;
  };

  struct Shelf {
    std::mutex mutex;
    std::vector<Entry> entries;  // in order of their keys

    std::vector<Entry>::const_iterator place_of(std::uint64_t key) const {
      return std::partition_point(entries.begin(), entries.end(),
                                  [&](const Entry& entry) { return entry.key < key; });
    }
  };

  std::vector<Shelf> shelves_;
  std::atomic<std::ptrdiff_t> room_;
};

}  // namespace covey::density
