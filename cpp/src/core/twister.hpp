// The words of std::mt19937, and so of NumPy's RandomState, a run at a time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace covey {

/// Unlike the standard's engine it takes over another's state, and its loops vectorise.
class Twister {
 public:
  static constexpr std::size_t kWords = 624;

  explicit Twister(std::uint32_t seed);
  /// Goes on from a state of `kWords` words, of which the first `used` have been drawn.
  Twister(const std::uint32_t* state, std::size_t used);

  void draw(std::uint32_t* out, std::size_t count);

 private:
  void twist();

  std::array<std::uint32_t, kWords> state_;
  std::size_t used_;
};

}  // namespace covey
