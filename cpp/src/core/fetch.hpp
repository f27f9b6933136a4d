#pragma once

namespace covey {

/// Starts reading memory that the processor cannot guess will be needed. Kernel files have their own.
inline void fetch([[maybe_unused]] const void* address) {
#if defined(__GNUC__) || defined(__clang__)
  __builtin_prefetch(address);
#endif
}

}  // namespace covey
