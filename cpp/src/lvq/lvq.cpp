#include "covey/lvq.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "core/checks.hpp"
#include "core/random.hpp"
#include "core/rows.hpp"
#include "lvq/start.hpp"
#include "lvq/trainer.hpp"

namespace covey {
namespace {

void check_options(const LvqOptions& options) {
  const std::vector<std::size_t>& by_class = options.prototypes_by_class;
  require(options.prototypes_per_class >= 1 && std::count(by_class.begin(), by_class.end(), 0) == 0,
          "The 'prototypes_per_class' parameter must be at least 1 for every class.");
  require(options.initial_prototypes.rows() > 0 || options.prototype_labels.empty(),
          "The 'prototype_labels' parameter needs an array as 'prototypes_init'.");
  const double rate = options.learning_rate.value_or(1);
  require(rate > 0 && rate <= 1, "The 'learning_rate' parameter must be above 0 and at most 1. Got ", rate,
          " instead.");
  require(options.max_iter >= 1, "The 'max_iter' parameter must be at least 1.");
  check_finite_and_not_negative("tol", options.tol);
  require(options.window > 0 && options.window <= 1,
          "The 'window' parameter must be above 0 and at most 1. Got ", options.window, " instead.");
  require(options.epsilon >= 0 && options.epsilon <= 1, "The 'epsilon' parameter must be from 0 to 1. Got ",
          options.epsilon, " instead.");
}

struct Pace {
  double rate;
  // A cap on the rate times the steps that a prototype can expect. Beyond it, repulsion only drives the
  // prototypes apart, and a lower rate leaves less noise.
  double travel;
};

// Chosen by validation within the training rows of the data sets in docs/lvq.md.
Pace default_pace(LvqRule rule) {
  if (rule == LvqRule::glvq) return {0.1, 500};
  if (rule == LvqRule::olvq1) return {0.1, 60};
  return {0.03, 30};
}

double first_rate(const LvqOptions& options, const Examples& examples, std::size_t prototypes) {
  if (options.learning_rate) return *options.learning_rate;
  const Pace pace = default_pace(options.rule);
  const double steps =
      examples.weights.total() * static_cast<double>(options.max_iter) / static_cast<double>(prototypes);
  return std::min(pace.rate, pace.travel / steps);
}

double misclassified_weight(const Matrix<double>& prototypes, const std::vector<std::int32_t>& labels,
                            const Examples& examples, Team& team) {
  const std::vector<std::int32_t> predicted =
      lvq_predict(examples.points, prototypes, labels, team.nested(team.size()));
  const auto* labelled = examples.labels.data();
  if (!examples.weights.are_given()) {
    return static_cast<double>(std::inner_product(predicted.begin(), predicted.end(), labelled,
                                                  std::uint32_t{0}, std::plus<>(), std::not_equal_to<>()));
  }
  double weight = 0;
  for (std::size_t row = 0; row < predicted.size(); ++row) {
    weight += static_cast<double>(predicted[row] != labelled[row]) * examples.weights[row];
  }
  return weight;
}

// Where classes overlap, repulsion can outweigh attraction, and then more training makes a worse classifier.
void fall_back_if_worse(LvqModel& model, std::vector<Matrix<double>> earlier, const Examples& examples,
                        Team& team) {
  const double last = misclassified_weight(model.prototypes, model.labels, examples, team);
  const double total = examples.weights.total();
  const double variance = last * std::max(0.0, total - last) / static_cast<double>(examples.order.size());
  double to_beat = last - std::sqrt(variance);  // A gain within one standard error may be chance.
  for (Matrix<double>& prototypes : earlier) {
    if (to_beat <= 0) return;
    const double misclassified = misclassified_weight(prototypes, model.labels, examples, team);
    if (misclassified >= to_beat) continue;
    to_beat = misclassified;
    model.prototypes = std::move(prototypes);
  }
}

}  // namespace

LvqModel lvq(const DataView& points, Span<std::int32_t> labels, const LvqOptions& options,
             const Execution& execution) {
  check_options(options);
  Team team(execution);
  Examples examples(points, labels, options.sample_weight, team);
  Random random(options.random_state);
  LvqModel model;
  prepare_model(model, examples, options, random, team);
  std::uint32_t seed = 0;
  if (options.shuffle) random.words(&seed, 1);
  SplitMix shuffles(seed);

  const double rate = first_rate(options, examples, model.labels.size());
  const double least_move = options.tol * examples.typical_variance();
  std::vector<Matrix<double>> earlier{model.prototypes};  // the start, then the epoch with the fewest errors
  double fewest_errors = std::numeric_limits<double>::infinity();
  double errors = 0;
  Trainer trainer(model, examples, options);
  team.begin_stage("LVQ", options.max_iter);
  while (model.n_iter < options.max_iter) {
    if (options.shuffle) shuffle_rows(examples.order, shuffles, team);
    const std::vector<double> before = model.prototypes.values;
    const double decay = 1 - static_cast<double>(model.n_iter++) / static_cast<double>(options.max_iter);
    errors = trainer.pass(rate, decay, team);
    if (errors <= fewest_errors) {
      fewest_errors = errors;
      earlier.resize(2);
      earlier[1] = model.prototypes;
    }
    team.advance();
    if (squared_distance(before.data(), model.prototypes.values.data(), before.size()) < least_move) break;
  }
  if (errors == fewest_errors) earlier.pop_back();  // That epoch is the last.
  if (!options.learning_rate) fall_back_if_worse(model, std::move(earlier), examples, team);
  return model;
}

LvqModel lvq_partial_fit(const DataView& points, Span<std::int32_t> labels, LvqModel model,
                         const LvqOptions& options, const Execution& execution) {
  check_options(options);
  Team team(execution);
  const Examples examples(points, labels, options.sample_weight, team);
  Random random(options.random_state);
  prepare_model(model, examples, options, random, team);
  team.begin_stage("LVQ", 1);
  const double rate = options.learning_rate.value_or(default_pace(options.rule).rate);
  Trainer(model, examples, options).pass(rate, 1, team);
  ++model.n_iter;
  return model;
}

}  // namespace covey
