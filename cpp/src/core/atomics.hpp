#pragma once

#include <atomic>

namespace covey {

/// A minimum that any thread may add to. It orders no other memory: read it once the loop has ended.
template <class T>
void lower_to(std::atomic<T>& least, typename std::atomic<T>::value_type value) {
  T known = least.load(std::memory_order_relaxed);
  while (value < known && !least.compare_exchange_weak(known, value, std::memory_order_relaxed)) {
  }
}

}  // namespace covey
