// Fetches the rows that come next while a kernel works. Like lanes.hpp, only for kernel files.
#pragma once

#include "simd/density_kernels.hpp"
#include "simd/lanes.hpp"

namespace covey::simd {
namespace {

class Fetcher {
 public:
  /// For an inner loop, which has no time for a test.
  struct Lines {
    const char* next;
    size_t step;

    COVEY_INLINE void fetch_one() { prefetch(std::exchange(next, next + step)); }
  };

  /// `steps` calls of `step` fetch it all.
  Fetcher(Upcoming upcoming, size_t steps) : upcoming_(upcoming), step_(upcoming.bytes / steps + 1) {}

  void step() {
    for (const size_t end = lesser(done_ + step_, upcoming_.bytes); done_ < end; done_ += 64)
      prefetch(upcoming_.begin + done_);
  }

  /// The next `count` cache lines and one more, or else one line again and again.
  COVEY_INLINE Lines lines(size_t count) {
    if (done_ + 64 * (count + 1) > upcoming_.bytes) return {reinterpret_cast<const char*>(this), 0};
    return {upcoming_.begin + std::exchange(done_, done_ + 64 * count), 64};
  }

 private:
  Upcoming upcoming_;
  size_t step_;
  size_t done_ = 0;
};

}  // namespace
}  // namespace covey::simd
