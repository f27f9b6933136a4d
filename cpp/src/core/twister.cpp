// After Matsumoto and Nishimura 1998, "Mersenne Twister". The standard library names its constants.
#include "core/twister.hpp"

#include <algorithm>
#include <random>

namespace covey {
namespace {

using Standard = std::mt19937;
using std::uint32_t;

static_assert(Twister::kWords == Standard::state_size);

uint32_t next_word(uint32_t word, uint32_t following, uint32_t distant) {
  constexpr uint32_t kLowBits = (uint32_t{1} << Standard::mask_bits) - 1;
  const uint32_t joined = (word & ~kLowBits) | (following & kLowBits);
  return distant ^ (joined >> 1U) ^ ((0U - (joined & 1U)) & uint32_t{Standard::xor_mask});
}

uint32_t tempered(uint32_t word) {
  word ^= word >> Standard::tempering_u;
  word ^= (word << Standard::tempering_s) & uint32_t{Standard::tempering_b};
  word ^= (word << Standard::tempering_t) & uint32_t{Standard::tempering_c};
  return word ^ (word >> Standard::tempering_l);
}

}  // namespace

Twister::Twister(uint32_t seed) : used_(kWords) {
  for (uint32_t i = 0; i < kWords; ++i) {
    state_[i] = seed;
    seed = (seed ^ (seed >> 30U)) * uint32_t{Standard::initialization_multiplier} + i + 1;
  }
}

Twister::Twister(const uint32_t* state, std::size_t used) : used_(std::min(used, kWords)) {
  std::copy_n(state, kWords, state_.begin());
}

void Twister::twist() {
  constexpr std::size_t kShift = Standard::shift_size;
  auto& words = state_;
  for (std::size_t i = 0; i < kWords - kShift; ++i)
    words[i] = next_word(words[i], words[i + 1], words[i + kShift]);
  for (std::size_t i = kWords - kShift; i + 1 < kWords; ++i)
    words[i] = next_word(words[i], words[i + 1], words[i + kShift - kWords]);
  words.back() = next_word(words.back(), words[0], words[kShift - 1]);
  used_ = 0;
}

void Twister::draw(uint32_t* out, std::size_t count) {
  while (count > 0) {
    if (used_ == kWords) twist();
    const std::size_t run = std::min(count, kWords - used_);
    out = std::transform(state_.data() + used_, state_.data() + used_ + run, out,
                         [](uint32_t word) { return tempered(word); });
    used_ += run;
    count -= run;
  }
}

}  // namespace covey
