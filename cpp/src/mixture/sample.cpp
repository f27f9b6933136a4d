// Rows drawn from a mixture.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/machine.hpp"
#include "core/random.hpp"
#include "mixture/model.hpp"
#include "search/cholesky.hpp"

namespace covey {
namespace {

// Standard normal draws, by Marsaglia's polar method.
void fill_with_normals(std::vector<double>& values, Random& random) {
  for (std::size_t filled = 0; filled < values.size();) {
    const std::vector<double> draws =
        random.uniform(2 * std::min<std::size_t>(ceil_div(values.size() - filled, 2), 1024));
    for (std::size_t i = 0; i < draws.size(); i += 2) {
      const double x = 2 * draws[i] - 1;
      const double y = 2 * draws[i + 1] - 1;
      const double square = x * x + y * y;
      if (square >= 1 || square == 0) continue;
      const double scale = std::sqrt(-2 * std::log(square) / square);
      values[filled++] = x * scale;
      if (filled < values.size()) values[filled++] = y * scale;
    }
  }
}

}  // namespace

MixtureSample mixture_sample(const Mixture& model, std::size_t count, const RandomState& random_state) {
  const CovarianceShape shape(model);
  const std::size_t cols = shape.cols;
  Team team({});
  const std::optional<Mixture> repaired = check_mixture(model, cols, team);
  const std::vector<double>& factors = (repaired ? *repaired : model).precisions_cholesky;
  require_memory(static_cast<double>(count) * (8 * static_cast<double>(cols) + 28), "The sample",
                 "Draw fewer rows at a time.");
  std::vector<double> cumulative(model.weights.size());
  std::partial_sum(model.weights.begin(), model.weights.end(), cumulative.begin());
  Random random(random_state);
  MixtureSample sample{Matrix<double>(count, cols), std::vector<std::int32_t>(count)};
  fill_with_normals(sample.points.values, random);
  const std::vector<double> draws = random.uniform(count);
  for (std::size_t i = 0; i < count; ++i) {
    const auto c = static_cast<std::size_t>(
        std::upper_bound(cumulative.begin(), cumulative.end() - 1, draws[i] * cumulative.back()) -
        cumulative.begin());
    const double* factor = &factors[shape.count > 1 ? c * shape.size : 0];
    double* row = sample.points.row(i);
    if (shape.has_matrices) colour(factor, cols, row);
    for (std::size_t j = 0; !shape.has_matrices && j < cols; ++j) row[j] /= factor[shape.size > 1 ? j : 0];
    std::transform(row, row + cols, model.means.row(c), row, std::plus<>());
    sample.labels[i] = static_cast<std::int32_t>(c);
  }
  return sample;
}

}  // namespace covey
