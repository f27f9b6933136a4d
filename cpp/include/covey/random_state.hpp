// Seeds and streams of random numbers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>

namespace covey {

/// Where an algorithm's random numbers come from. A seed gives the draws of NumPy's `RandomState(seed)`.
struct RandomState {
  /// Writes the next `count` 32-bit words of a stream that the caller owns.
  using Source = std::function<void(std::uint32_t* words, std::size_t count)>;

  /// A seed converts to it.
  RandomState(std::uint32_t fixed_seed = 0) : seed(fixed_seed) {}
  explicit RandomState(Source words) : source(std::move(words)) {}

  std::uint32_t seed = 0;  ///< of a Mersenne twister
  Source source;           ///< when set, it is used instead of `seed`, on the calling thread only
};

}  // namespace covey
