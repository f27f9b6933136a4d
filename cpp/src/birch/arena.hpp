// Blocks of one size that never move, handed out in order and given back from the end.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "core/buffer.hpp"
#include "core/machine.hpp"

namespace covey::cf {

class Arena {
 public:
  explicit Arena(std::size_t block_bytes) : bytes_(block_bytes) {}

  std::size_t count() const { return count_; }

  /// The next block, which is the first of `spare()` in a row.
  char* next() {
    if (spare() == 0) grow();
    return slabs_.back().bytes.data() + (count_ - slabs_.back().first) * bytes_;
  }
  std::size_t spare() const { return slabs_.empty() ? 0 : slabs_.back().end - count_; }
  void take(std::size_t blocks) { count_ += blocks; }

  char* add() {
    char* block = next();
    take(1);
    return block;
  }

  /// Frees every block but the first `count`.
  void keep_first(std::size_t count) {
    while (!slabs_.empty() && slabs_.back().first >= count) slabs_.pop_back();
    count_ = count;
  }

  template <class Body>
  void for_each(const Body& body) {
    for (Slab& slab : slabs_) {
      for (std::size_t i = slab.first; i < std::min(slab.end, count_); ++i)
        body(&slab.bytes[(i - slab.first) * bytes_]);
    }
  }

 private:
  struct Slab {
    Buffer<char> bytes;
    std::size_t first;
    std::size_t end;
  };

  // Slabs grow fourfold, so small trees stay small and large ones soon lie on huge pages.
  void grow() {
    constexpr std::size_t kLeastSlab = std::size_t{16} << 10;
    constexpr std::size_t kLargestSlab = std::size_t{16} << 20;
    const std::size_t more = 1 + std::clamp(3 * count_ * bytes_, kLeastSlab, kLargestSlab) / bytes_;
    require_memory(static_cast<double>((count_ + more) * bytes_), "The CF-tree",
                   "Raise threshold, or set max_subclusters.");
    slabs_.push_back({Buffer<char>(more * bytes_), count_, count_ + more});
  }

  std::size_t bytes_;
  std::vector<Slab> slabs_;
  std::size_t count_ = 0;
};

}  // namespace covey::cf
