// SplitMix64 (Steele, Lea and Flood 2014), for draws that need not be NumPy's. It is several times as fast as
// a Mersenne twister, and its stream can be entered anywhere.
#pragma once

#include <cstdint>

namespace covey {

class SplitMix {
 public:
  explicit SplitMix(std::uint64_t seed, std::uint64_t skipped = 0) : state_(seed + skipped * kStep) {}

  /// `next` without its last step, which serves only to mix the lower half.
  std::uint64_t next_upper() {
    std::uint64_t bits = state_ += kStep;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
    return (bits ^ bits >> 27) * 0x94D049BB133111EBU;
  }

  std::uint64_t next() {
    const std::uint64_t bits = next_upper();
    return bits ^ bits >> 31;
  }

 private:
  static constexpr std::uint64_t kStep = 0x9E3779B97F4A7C15U;

  std::uint64_t state_;
};

}  // namespace covey
