#include "lvq/class_centers.hpp"

#include <algorithm>
#include <iterator>
#include <vector>

#include "core/lifted_weights.hpp"
#include "core/rows.hpp"
#include "core/weights.hpp"
#include "covey/kmeans.hpp"

namespace covey {
namespace {

// Training moves the prototypes anyway: more rounds gain nothing on held-out rows.
constexpr std::size_t kLloydRounds = 10;

// Sums are taken about the heaviest row, so that an offset costs no accuracy.
Matrix<double> mean_of(const MatrixView<double>& rows, const Weights& weights, Team& team) {
  const double* pivot = rows.row(weights.heaviest());
  Matrix<double> mean(1, rows.cols);
  const Blocks blocks{rows.rows, rows_per_task(rows.cols)};
  for (std::size_t block = 0; block < blocks.number(); ++block) {
    for (std::size_t i = blocks.begin(block); i < blocks.end(block); ++i) {
      const double weight = weights[i];
      for (std::size_t j = 0; j < rows.cols; ++j) mean.values[j] += weight * (rows.row(i)[j] - pivot[j]);
    }
    team.poll();
  }
  for (std::size_t j = 0; j < rows.cols; ++j) mean.values[j] = pivot[j] + mean.values[j] / weights.total();
  return mean;
}

// k-means++ favours stray rows, where a prototype classifies little. So up to `most` rows that lie over twice
// the class's radius from its mean get no weight in the seeding. If no row does, the result is empty.
std::vector<double> weights_without_strays(const MatrixView<double>& rows, const Weights& weights,
                                           const Matrix<double>& mean, std::size_t most, Team& team) {
  std::vector<double> squares(rows.rows);
  const double total =
      team.sum({rows.rows, rows_per_task(rows.cols)}, [&](std::size_t begin, std::size_t end, std::size_t) {
        double sum = 0;
        for (std::size_t i = begin; i < end; ++i) {
          squares[i] = squared_distance(rows.row(i), mean.row(0), rows.cols);
          sum += weights[i] * squares[i];
        }
        return sum;
      });
  double limit = 4 * total / weights.total();
  std::vector<double> beyond;
  std::copy_if(squares.begin(), squares.end(), std::back_inserter(beyond),
               [&](double square) { return square > limit; });
  if (beyond.empty()) return {};
  if (beyond.size() > most) {
    const auto farthest_kept = beyond.end() - 1 - static_cast<std::ptrdiff_t>(most);
    std::nth_element(beyond.begin(), farthest_kept, beyond.end());
    limit = *farthest_kept;
  }
  std::vector<double> kept(rows.rows);
  for (std::size_t i = 0; i < rows.rows; ++i) kept[i] = squares[i] > limit ? 0 : weights[i];
  return kept;
}

}  // namespace

Matrix<double> class_centers(const MatrixView<double>& rows, Span<double> sample_weight, std::size_t count,
                             std::uint32_t seed, Team& team) {
  const LiftedWeights lifted(sample_weight, team);
  const Weights weights(lifted.values(), rows.rows);
  Matrix<double> mean = mean_of(rows, weights, team);
  if (count == 1) return mean;

  const std::size_t most_strays = std::min(rows.rows / 20, rows.rows - count);
  const std::vector<double> trimmed = weights_without_strays(rows, weights, mean, most_strays, team);
  KMeansPlusPlusOptions seeding;
  seeding.n_clusters = count;
  seeding.random_state = seed;
  seeding.sample_weight = trimmed.empty() ? sample_weight : trimmed;
  const Matrix<double> seeds = take_rows(rows, kmeans_plusplus(rows, seeding, team.nested(team.size())));

  KMeansOptions options;
  options.n_clusters = count;
  options.initial_centers = seeds;
  options.max_iter = kLloydRounds;
  options.sample_weight = sample_weight;
  return kmeans(rows, options, team.nested(team.size())).centers;
}

}  // namespace covey
