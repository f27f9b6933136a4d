// Random draws that repeat those of NumPy's RandomState, word for word.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/twister.hpp"
#include "core/weights.hpp"
#include "covey/random_state.hpp"

namespace covey {

/// An outside source can be slow to call, so ask for many draws at a time.
class Random {
 public:
  explicit Random(const RandomState& state) : source_(state.source), engine_(state.seed) {}
  explicit Random(const Twister& engine) : engine_(engine) {}

  void words(std::uint32_t* out, std::size_t count);

  /// `random_sample(count)`: doubles in [0, 1).
  std::vector<double> uniform(std::size_t count);

  /// `choice(rows, count, replace=False, p=weights / sum)`. At least `count` weights must be positive.
  std::vector<std::size_t> distinct_rows(std::size_t rows, std::size_t count, const Weights& weights);

  /// A state that continues this stream, for a call made on behalf of this one.
  RandomState share();

 private:
  RandomState::Source source_;
  Twister engine_;
};

}  // namespace covey
