#include "core/random.hpp"

#include <algorithm>
#include <numeric>

#include "core/team.hpp"

namespace covey {
namespace {

// The weights of the rows not yet taken, summed by block. Skewed weights need many rounds of draws, and this
// spares each one a pass over the rows.
class RemainingRows {
 public:
  RemainingRows(std::size_t rows, const Weights& weights)
      : weights_(weights), blocks_{rows, 256}, taken_(rows), sums_(blocks_.number()) {
    for (std::size_t block = 0; block < sums_.size(); ++block) {
      sums_[block] = weights.are_given() ? sum_of(block)
                                         : static_cast<double>(blocks_.end(block) - blocks_.begin(block));
    }
  }

  // For each draw, the row at which the running sum of weights passes that share.
  std::vector<std::size_t> rows_at(const std::vector<double>& draws) const {
    std::vector<double> before(sums_.size() + 1);
    std::partial_sum(sums_.begin(), sums_.end(), before.begin() + 1);
    std::vector<std::size_t> rows;
    for (const double draw : draws) {
      const auto is_short = [&](double sum) { return sum / before.back() <= draw; };
      const std::size_t block =
          std::partition_point(before.begin(), before.end(), is_short) - before.begin() - 1;
      // The block's sum is formed as in sum_of, so the scan ends inside it, on a row of positive weight.
      std::size_t row = blocks_.begin(block);
      for (double sum = weight(row); is_short(before[block] + sum);) sum += weight(++row);
      rows.push_back(row);
    }
    return rows;
  }

  // False if the row was taken already.
  bool take(std::size_t row) {
    if (taken_[row]) return false;
    taken_[row] = true;
    sums_[row / blocks_.size] = sum_of(row / blocks_.size);
    return true;
  }

 private:
  double weight(std::size_t row) const { return taken_[row] ? 0 : weights_[row]; }
  double sum_of(std::size_t block) const {
    double sum = 0;
    for (std::size_t row = blocks_.begin(block); row < blocks_.end(block); ++row) sum += weight(row);
    return sum;
  }

  const Weights& weights_;
  Blocks blocks_;
  std::vector<bool> taken_;
  std::vector<double> sums_;
};

}  // namespace

void Random::words(std::uint32_t* out, std::size_t count) {
  if (source_) return source_(out, count);
  engine_.draw(out, count);
}

std::vector<double> Random::uniform(std::size_t count) {
  std::vector<std::uint32_t> bits(2 * count);
  words(bits.data(), bits.size());
  std::vector<double> draws(count);
  for (std::size_t i = 0; i < count; ++i) {
    // Only signed words convert a vector at a time.
    draws[i] = static_cast<std::int32_t>(bits[2 * i] >> 5) * 0x1p-27 +
               static_cast<std::int32_t>(bits[2 * i + 1] >> 6) * 0x1p-53;
  }
  return draws;
}

std::vector<std::size_t> Random::distinct_rows(std::size_t rows, std::size_t count, const Weights& weights) {
  RemainingRows remaining(rows, weights);
  std::vector<std::size_t> chosen;
  // Like NumPy: draw all that are missing with replacement, drop the repeats, and go round again.
  while (chosen.size() < count) {
    for (const std::size_t row : remaining.rows_at(uniform(count - chosen.size()))) {
      if (remaining.take(row)) chosen.push_back(row);
    }
  }
  return chosen;
}

RandomState Random::share() {
  return RandomState([this](std::uint32_t* out, std::size_t count) { words(out, count); });
}

}  // namespace covey
