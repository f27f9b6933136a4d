#include "mixture/sample.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/machine.hpp"
#include "mixture/model.hpp"
#include "search/cholesky.hpp"
#include "simd/density_kernels.hpp"

namespace covey {

std::size_t normals_from(Span<double> uniform, double* out) {
  constexpr std::size_t kPairs = 256;
  const auto& kernels = simd::kernels<simd::DensityKernels>();
  double scales[kPairs + simd::kMaxLanes];
  double pairs[2 * kPairs];
  double* end = out;
  for (std::size_t first = 0; first + 1 < uniform.size(); first += 2 * kPairs) {
    std::size_t kept = 0;
    for (std::size_t i = first; i + 1 < std::min(uniform.size(), first + 2 * kPairs); i += 2) {
      const double x = pairs[2 * kept + 1] = 2 * uniform[i] - 1;
      const double y = pairs[2 * kept] = 2 * uniform[i + 1] - 1;
      const double square = scales[kept] = x * x + y * y;
      kept +=
          static_cast<std::size_t>(square < 1) & static_cast<std::size_t>(square > 0);  // no branch to miss
    }
    std::fill_n(scales + kept, simd::kMaxLanes, 1.0);
    kernels.polar_scales(scales, kept);
    for (std::size_t pair = 0; pair < kept; ++pair, end += 2) {
      end[0] = pairs[2 * pair] * scales[pair];
      end[1] = pairs[2 * pair + 1] * scales[pair];
    }
  }
  return static_cast<std::size_t>(end - out);
}

void fill_with_normals(double* values, std::size_t count, Random& random, Team& team) {
  constexpr std::size_t kDraws = 1024;
  std::size_t filled = 0;
  for (std::size_t round = 1; filled + 1 < count; ++round) {
    filled += normals_from(random.uniform(std::min((count - filled) / 2 * 2, kDraws)), values + filled);
    if (round % 256 == 0) team.poll();
  }
  // They come in pairs, and an odd count has no room for the last one's partner.
  for (double pair[2]; filled < count;) {
    if (normals_from(random.uniform(2), pair) > 0) values[filled++] = pair[0];
  }
}

void place_rows(double* rows, Span<std::int64_t> counts, const MatrixView<double>& means,
                const double* deviations, Team& team) {
  const std::size_t cols = means.cols;
  std::vector<std::size_t> ends(counts.size());
  std::partial_sum(counts.begin(), counts.end(), ends.begin());
  if (ends.empty()) return;
  team.for_blocks({ends.back(), rows_per_task(cols)}, [&](std::size_t begin, std::size_t end, std::size_t) {
    std::size_t c = 0;
    for (std::size_t i = begin; i < end; ++i) {
      while (i >= ends[c]) ++c;
      double* row = rows + i * cols;
      const double* mean = means.row(c);
      for (std::size_t j = 0; j < cols; ++j) row[j] = row[j] * deviations[c * cols + j] + mean[j];
    }
  });
}

MixtureSample mixture_sample(const Mixture& model, std::size_t count, const RandomState& random_state) {
  const CovarianceShape shape(model);
  const std::size_t cols = shape.cols;
  Team team({});
  const auto repaired = check_mixture(model, cols, team);
  const std::vector<double>& factors = repaired ? *repaired : model.precisions_cholesky;
  require_memory(static_cast<double>(count) * (8 * static_cast<double>(cols) + 28), "The sample",
                 "Draw fewer rows at a time.");
  std::vector<double> cumulative(model.weights.size());
  std::partial_sum(model.weights.begin(), model.weights.end(), cumulative.begin());
  Random random(random_state);
  MixtureSample sample{Matrix<double>(count, cols), std::vector<std::int32_t>(count)};
  fill_with_normals(sample.points.values.data(), count * cols, random, team);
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
