#include "core/random.hpp"

#include <algorithm>

namespace covey {

void Random::words(std::uint32_t* out, std::size_t count) {
  if (source_) return source_(out, count);
  std::generate_n(out, count, [this] { return static_cast<std::uint32_t>(engine_()); });
}

std::vector<double> Random::uniform(std::size_t count) {
  std::vector<std::uint32_t> bits(2 * count);
  words(bits.data(), bits.size());
  std::vector<double> draws(count);
  for (std::size_t i = 0; i < count; ++i) {
    draws[i] = ((bits[2 * i] >> 5) * 0x1p26 + (bits[2 * i + 1] >> 6)) * 0x1p-53;
  }
  return draws;
}

std::vector<std::size_t> Random::distinct_rows(std::size_t rows, std::size_t count, const Weights& weights) {
  std::vector<std::size_t> chosen;
  std::vector<bool> taken(rows);
  std::vector<double> cumulative(rows);
  // Like NumPy: draw all that are missing with replacement, drop the repeats, and go round again.
  while (chosen.size() < count) {
    double total = 0;
    for (std::size_t i = 0; i < rows; ++i) cumulative[i] = total += taken[i] ? 0 : weights[i];
    for (const double draw : uniform(count - chosen.size())) {
      const auto found = std::partition_point(cumulative.begin(), cumulative.end(),
                                              [&](double sum) { return sum / total <= draw; });
      const auto row = static_cast<std::size_t>(found - cumulative.begin());
      if (!taken[row]) chosen.push_back(row);
      taken[row] = true;
    }
  }
  return chosen;
}

RandomState Random::share() {
  return RandomState([this](std::uint32_t* out, std::size_t count) { words(out, count); });
}

}  // namespace covey
