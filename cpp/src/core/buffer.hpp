// Working memory for kernels.
#pragma once

#include <cstddef>
#include <new>
#include <utility>
#include <vector>

#include "core/machine.hpp"

namespace covey {

/// Asks for huge pages under a large allocation, which makes touching it first several times cheaper.
void advise_huge_pages(void* memory, std::size_t bytes);

template <class T>
struct BufferAllocator {
  using value_type = T;
  static constexpr std::align_val_t kAlignment{64};

  BufferAllocator() = default;
  template <class U>
  BufferAllocator(const BufferAllocator<U>&) {}

  T* allocate(std::size_t count) {
    void* memory = ::operator new(count * sizeof(T), kAlignment);
    advise_huge_pages(memory, count * sizeof(T));
    return static_cast<T*>(memory);
  }
  void deallocate(T* memory, std::size_t) { ::operator delete(memory, kAlignment); }

  template <class U>
  void construct(U* place) {
    ::new (static_cast<void*>(place)) U;
  }

  bool operator==(const BufferAllocator&) const { return true; }
  bool operator!=(const BufferAllocator&) const { return false; }
};

/// A vector aligned for any SIMD load. `Buffer<T>(n)` and `resize(n)` leave numbers uninitialised, so the
/// threads that fill a buffer are the first to touch it; `Buffer<T>(n, value)` fills it.
template <class T>
using Buffer = std::vector<T, BufferAllocator<T>>;

/// A zeroed vector to hand to the caller, on huge pages when it is large. One that cannot fit is refused.
template <class T>
std::vector<T> result_vector(std::size_t count) {
  require_room_for_result(static_cast<double>(count) * sizeof(T));
  std::vector<T> values;
  values.reserve(count);
  advise_huge_pages(values.data(), count * sizeof(T));
  values.resize(count);
  return values;
}

}  // namespace covey
