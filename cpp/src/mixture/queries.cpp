// What a fitted mixture says about rows.
#include "mixture/queries.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "core/checks.hpp"
#include "core/lifted_weights.hpp"
#include "core/polling.hpp"
#include "core/weights.hpp"
#include "mixture/density.hpp"
#include "mixture/model.hpp"

namespace covey {
namespace {

// How far below its row's best a score can matter: to a probability, which stays a normal number; and to the
// sum of up to 2³¹ terms.
constexpr double kReachOfProbability = 1021;
constexpr double kReachOfSum = 53 + 31;

// The sum of `use(block)` over the blocks of rows, once each is scored.
template <class Use>
double sum_over_blocks(const DataView& points, const MixtureView& model, double reach, Team& team,
                       const Use& use) {
  const Density density(model, points.rows(), team);
  const std::size_t block_rows = density.block_shape().rows;
  const Blocks tasks = mixture_tasks(
      points.rows(), block_rows, density.row_cost(),
      density.block_shape().keeps_rows ? std::min(rows_in_run(points.cols()), points.rows() / 8 + 1) : 1);
  PerWorker<RowBlock> blocks(team.size());
  std::atomic<bool> has_bad_value{false};
  const double total = team.sum(tasks, [&](std::size_t begin, std::size_t end, std::size_t worker) {
    RowBlock& block = blocks[worker];
    double sum = 0;
    for (std::size_t first = begin; first < end && !has_bad_value; first += block_rows) {
      if (block.load(points, first, end, density.block_shape())) {
        density.score(block, reach, team);
        sum += use(block);
      } else {
        has_bad_value = true;
      }
    }
    return sum;
  });
  if (has_bad_value) check_values(points, team);
  return total;
}

// The checked arguments of a query.
struct Query {
  Query(const DataView& points, const MixtureView& given, const Execution& execution)
      : team(execution), repaired(check_mixture(given, points.cols(), team)), model(given) {
    if (repaired) model.precisions_cholesky = *repaired;
    check_shape(points);
    require(!points.is_sparse(), "A Gaussian mixture needs dense input.");
  }

  Team team;
  std::optional<std::vector<double>> repaired;
  MixtureView model;
};

double count_free_parameters(const MixtureView& model) {
  const CovarianceShape shape(model);
  const std::size_t each = shape.has_matrices ? shape.cols * (shape.cols + 1) / 2 : shape.size;
  return static_cast<double>(shape.count * each + model.weights.size() * (shape.cols + 1) - 1);
}

}  // namespace

std::vector<std::int32_t> most_probable_components(const DataView& points, const MixtureView& model,
                                                   Team& team) {
  std::vector<std::int32_t> labels = result_vector<std::int32_t>(points.rows(), team);
  sum_over_blocks(points, model, 0, team, [&](const RowBlock& block) {
    std::int32_t* out = &labels[block.first];
    simd::kernels<simd::DensityKernels>().find_best(block.table, block.count(), out);
    const std::int32_t* lost = std::find(out, out + block.count(), -1);
    if (lost != out + block.count()) refuse_distant_row(static_cast<std::size_t>(lost - labels.data()));
    return 0.0;
  });
  return labels;
}

std::vector<std::int32_t> mixture_labels(const DataView& points, const MixtureView& model,
                                         const Execution& execution) {
  Query query(points, model, execution);
  return most_probable_components(points, query.model, query.team);
}

void mixture_probabilities(const DataView& points, const MixtureView& model, double* out,
                           const Execution& execution) {
  Query query(points, model, execution);
  sum_over_blocks(points, query.model, kReachOfProbability, query.team, [&](RowBlock& block) {
    block.exponentiate(-kReachOfProbability);
    for (std::size_t i = 0; i < block.count(); ++i) {
      if (!std::isfinite(block.peaks[i])) refuse_distant_row(block.first + i);
    }
    simd::kernels<simd::DensityKernels>().write_rows(block.table, block.factors.data(), block.count(),
                                                     out + block.first * block.table.components);
    return 0.0;
  });
}

void mixture_log_densities(const DataView& points, const MixtureView& model, double* out,
                           const Execution& execution) {
  Query query(points, model, execution);
  sum_over_blocks(points, query.model, kReachOfSum, query.team, [&](RowBlock& block) {
    block.exponentiate(-kReachOfSum);
    simd::kernels<simd::DensityKernels>().finish_logarithms(block.factors.data(), block.table.rows,
                                                            block.peaks.data());
    std::copy_n(block.peaks.data(), block.count(), out + block.first);
    return 0.0;
  });
}

MixtureScore mixture_score(const DataView& points, const MixtureView& model, Span<double> sample_weight,
                           const Execution& execution) {
  Query query(points, model, execution);
  const LiftedWeights lifted(sample_weight, query.team, 1);
  const Weights weights(lifted.values(), points.rows());
  const double total = sum_over_blocks(points, query.model, kReachOfSum, query.team, [&](RowBlock& block) {
    block.exponentiate(-kReachOfSum);
    return block.weigh(weights.from(0), 1);
  });
  MixtureScore score = score_from(model, lifted.lowered(total), lifted.lowered(weights.total()));
  score.mean_log_likelihood = total / weights.total();
  return score;
}

MixtureScore score_from(const MixtureView& model, double log_likelihood, double weight) {
  const double parameters = count_free_parameters(model);
  return {log_likelihood / weight, parameters * std::log(weight) - 2 * log_likelihood,
          2 * (parameters - log_likelihood)};
}

}  // namespace covey
