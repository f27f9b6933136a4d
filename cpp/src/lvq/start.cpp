#include "lvq/start.hpp"

#include <algorithm>
#include <limits>

#include "core/checks.hpp"
#include "core/machine.hpp"
#include "core/rows.hpp"
#include "lvq/class_centers.hpp"

namespace covey {
namespace {

// A class that gets new prototypes.
struct Need {
  std::size_t label;
  std::size_t count;
  std::size_t first;  // prototype
  std::vector<std::uint32_t> rows;
};

void check_model(const LvqModel& model, std::size_t cols) {
  check_matrix(model.prototypes, "prototypes_");
  require(model.prototypes.cols == cols, "X has ", cols, " features, but the prototypes have ",
          model.prototypes.cols, ".");
  check_prototype_labels(model.labels, model.prototypes);
  require(model.rates.size() == model.labels.size() &&
              std::all_of(model.rates.begin(), model.rates.end(),
                          [](double rate) { return rate >= 0 && rate <= 1; }),
          "The model needs a rate from 0 to 1 for each prototype.");
  require(model.bounds.rows == 2 && model.bounds.cols == cols, "The model needs two bounds for each column.");
  check_matrix(model.bounds, "The model's bounds");
}

void take_given_start(LvqModel& model, const LvqOptions& options, std::size_t cols) {
  model.prototypes = checked_copy(options.initial_prototypes, "prototypes_init");
  require(model.prototypes.cols == cols, "prototypes_init has ", model.prototypes.cols,
          " columns, but X has ", cols, " features.");
  check_prototype_labels(options.prototype_labels, model.prototypes);
  model.labels.assign(options.prototype_labels.begin(), options.prototype_labels.end());
}

std::vector<Need> list_needs(const LvqModel& model, const Examples& examples, const LvqOptions& options) {
  const std::vector<std::size_t>& sizes = examples.class_sizes;
  const std::vector<std::size_t>& by_class = options.prototypes_by_class;
  require(by_class.empty() || by_class.size() >= sizes.size(), "prototypes_by_class has no entry for class ",
          sizes.size() - 1, ".");
  std::vector<std::size_t> held(sizes.size());
  for (const std::size_t label : model.labels) {
    if (label < held.size()) ++held[label];
  }
  std::vector<Need> needs;
  std::size_t first = model.labels.size();
  for (std::size_t label = 0; label < sizes.size(); ++label) {
    if (sizes[label] == 0) continue;
    if (options.initial_prototypes.rows() > 0) {
      require(held[label] > 0, "prototype_labels must name every class of y, but class number ", label,
              " has no prototype.");
      continue;
    }
    const std::size_t wanted = by_class.empty() ? options.prototypes_per_class : by_class[label];
    if (wanted <= held[label]) continue;
    needs.push_back({label, std::min(wanted - held[label], sizes[label]), first, {}});
    first += needs.back().count;
  }
  return needs;
}

void list_rows(std::vector<Need>& needs, const Examples& examples, Team& team) {
  std::vector<Need*> need_of(examples.class_sizes.size());
  for (Need& need : needs) {
    need_of[need.label] = &need;
    need.rows.reserve(examples.class_sizes[need.label]);
  }
  for (const std::uint32_t row : examples.order) {
    if (row % 65536 == 65535) team.poll();
    if (Need* need = need_of[examples.labels[row]]) need->rows.push_back(row);
  }
}

// Works on the rows as float64, so that float32 input gives the same start.
void place(const Need& need, const Examples& examples, LvqInit init, std::uint32_t seed,
           const Execution& execution, double* out) {
  const std::size_t cols = examples.points.cols();
  const std::size_t size = need.rows.size();
  std::vector<double> weights;
  if (examples.weights.are_given()) {
    for (const std::uint32_t row : need.rows) weights.push_back(examples.weights[row]);
  }
  Team team(execution);
  const auto copy = [&](const std::vector<std::uint32_t>& rows, double* to) {
    examples.points.visit([&](const auto& view) {
      team.for_blocks({rows.size(), rows_per_task(cols + 4)},
                      [&](std::size_t begin, std::size_t end, std::size_t) {
                        for (std::size_t i = begin; i < end; ++i)
                          std::copy_n(view.row(rows[i]), cols, to + i * cols);
                      });
    });
  };
  if (need.count == size) return copy(need.rows, out);
  if (init == LvqInit::random) {
    std::vector<std::uint32_t> drawn;
    for (const std::size_t i : Random(seed).distinct_rows(size, need.count, Weights(weights, size)))
      drawn.push_back(need.rows[i]);
    return copy(drawn, out);
  }
  require_memory(8 * static_cast<double>(size) * static_cast<double>(cols), "LVQ's k-means start",
                 "Use prototypes_init='random'.");
  Buffer<double> rows(size * cols);
  copy(need.rows, rows.data());
  const Matrix<double> centers = class_centers({rows.data(), size, cols}, weights, need.count, seed, team);
  std::copy(centers.values.begin(), centers.values.end(), out);
}

void add_prototypes(LvqModel& model, std::vector<Need> needs, const Examples& examples, LvqInit init,
                    Random& random, Team& team) {
  const std::size_t cols = examples.points.cols();
  const std::size_t count = needs.back().first + needs.back().count;
  require(count <= std::numeric_limits<std::int32_t>::max(), "There are too many prototypes.");
  require_memory(static_cast<double>(count) * (44 * static_cast<double>(cols) + 200), "LVQ",
                 "Use fewer prototypes.");
  model.prototypes.rows = count;
  model.prototypes.values.resize(count * cols);
  for (const Need& need : needs)
    model.labels.insert(model.labels.end(), need.count, static_cast<std::int32_t>(need.label));

  list_rows(needs, examples, team);
  // With a seed each, the classes can take their turns in any order.
  std::vector<std::uint32_t> seeds(needs.size());
  random.words(seeds.data(), seeds.size());
  const auto start = [&](std::size_t i, std::size_t threads) {
    place(needs[i], examples, init, seeds[i], team.nested(threads), model.prototypes.row(needs[i].first));
    team.advance();
  };
  // A class too large to share the threads evenly with the others takes them all, and tiny jobs take one.
  constexpr std::size_t kLeastSharedValues = 10000;
  const std::size_t rows = examples.order.size();
  std::vector<std::size_t> side_by_side;
  team.begin_stage("Placing prototypes", needs.size());
  for (std::size_t i = 0; i < needs.size(); ++i) {
    const std::size_t size = needs[i].rows.size();
    if (rows * cols < kLeastSharedValues || (size > rows / 4 && size > 20000)) {
      start(i, team.size());
    } else {
      side_by_side.push_back(i);
    }
  }
  team.for_each(side_by_side.size(), [&](std::size_t task, std::size_t) { start(side_by_side[task], 1); });
}

}  // namespace

std::size_t check_prototype_labels(Span<std::int32_t> labels, const DataView& prototypes) {
  require(labels.size() == prototypes.rows(), "prototype_labels has ", labels.size(),
          " values, but there are ", prototypes.rows(), " prototypes.");
  return count_classes(labels, "prototype_labels");
}

void prepare_model(LvqModel& model, const Examples& examples, const LvqOptions& options, Random& random,
                   Team& team) {
  const std::size_t cols = examples.points.cols();
  const std::size_t known = model.prototypes.rows;
  if (known > 0) {
    check_model(model, cols);
  } else {
    model = {};
    model.prototypes.cols = cols;
    model.bounds = take_rows(examples.points, {examples.order[0], examples.order[0]});
    if (options.initial_prototypes.rows() > 0) take_given_start(model, options, cols);
  }
  std::vector<Need> needs = list_needs(model, examples, options);
  if (!needs.empty()) add_prototypes(model, std::move(needs), examples, options.init, random, team);
  model.rates.resize(model.labels.size(), 1);
  for (std::size_t c = known; c < model.prototypes.rows; ++c) widen_to(model.prototypes.row(c), model.bounds);
  examples.widen(model.bounds, team);
}

}  // namespace covey
