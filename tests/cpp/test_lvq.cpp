#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "core/random.hpp"
#include "core/rows.hpp"
#include "covey/covey.hpp"
#include "lvq/start.hpp"
#include "lvq/trainer.hpp"

namespace covey {
namespace {

using Labels = std::vector<std::int32_t>;

constexpr LvqRule kRules[] = {LvqRule::lvq1, LvqRule::olvq1, LvqRule::lvq2_1, LvqRule::lvq3, LvqRule::glvq};

enum class Kind { plain, ties, offset, far_apart, outlier, tiny, huge };

// The first `count` rows, of classes 0, 1, 2, 0 and so on, are the start.
struct Problem {
  Problem(Kind kind, std::size_t rows, std::size_t cols, std::size_t count, unsigned seed)
      : points(rows, cols), labels(rows) {
    std::mt19937 engine(seed);
    std::normal_distribution<double> normal;
    for (std::size_t i = 0; i < rows; ++i) {
      labels[i] = static_cast<std::int32_t>((i < count ? i : engine()) % std::min<std::size_t>(count, 3));
      for (std::size_t j = 0; j < cols; ++j) {
        double value = normal(engine) + (j == 0 ? labels[i] : 0);
        if (kind == Kind::ties) value = std::round(value);
        if (kind == Kind::offset) value += 1.7e9;
        if (kind == Kind::far_apart) value += i % 2 == 0 ? 1e7 : 0;
        if (kind == Kind::outlier && i % 97 == 1) value *= 1e60;
        points(i, j) = value * (kind == Kind::tiny ? 1e-140 : kind == Kind::huge ? 1e130 : 1);
      }
    }
    options.initial_prototypes = points.view().slice(0, count);
    options.prototype_labels = {labels.data(), count};
    options.tol = 0;
  }

  Matrix<double> points;
  Labels labels;
  LvqOptions options;
};

// The rules as they are defined, a row at a time.
class NaiveLvq {
 public:
  explicit NaiveLvq(const Problem& problem)
      : problem_(problem),
        options_(problem.options),
        rates_(options_.prototype_labels.size(), 1),
        order_(problem.points.rows) {
    std::vector<std::size_t> start(rates_.size());
    std::iota(start.begin(), start.end(), 0);
    prototypes_ = take_rows(problem.points, start);
    std::iota(order_.begin(), order_.end(), 0);
    for (std::size_t j = 0; j < prototypes_.cols; ++j) {
      double least = problem.points(0, j);
      double greatest = least;
      for (const std::size_t row : order_) {
        least = std::min(least, problem.points(row, j));
        greatest = std::max(greatest, problem.points(row, j));
      }
      fence_.emplace_back(least - (greatest - least) / 2, greatest + (greatest - least) / 2);
    }
  }

  Matrix<double> fit() {
    std::uint32_t seed = 0;
    Random(options_.random_state).words(&seed, 1);
    SplitMix stream(seed);
    Team team({1, {}});
    for (std::size_t epoch = 0; epoch < options_.max_iter; ++epoch) {
      if (options_.shuffle) shuffle_rows(order_, stream, team);
      const double decay = 1 - static_cast<double>(epoch) / static_cast<double>(options_.max_iter);
      for (const std::size_t row : order_) step(row, decay);
    }
    return prototypes_;
  }

 private:
  void step(std::size_t row, double decay) {
    const double rate = options_.learning_rate.value_or(0) * decay;
    const double window = options_.window * decay;
    const double* x = problem_.points.row(row);
    std::vector<std::pair<double, std::size_t>> ranked;
    ranked.reserve(prototypes_.rows);
    for (std::size_t c = 0; c < prototypes_.rows; ++c)
      ranked.emplace_back(squared_distance(x, prototypes_.row(c), prototypes_.cols), c);
    std::sort(ranked.begin(), ranked.end());
    const auto agrees = [&](const auto& entry) {
      return problem_.labels[entry.second] == problem_.labels[row];
    };
    const auto sign = [&](std::size_t rank) { return agrees(ranked[rank]) ? 1.0 : -1.0; };
    const std::size_t nearest = ranked[0].second;

    if (options_.rule == LvqRule::lvq1) return move(nearest, x, sign(0) * rate);
    if (options_.rule == LvqRule::olvq1) {
      const double own_rate = std::min(rate, rates_[nearest]);
      rates_[nearest] = own_rate / std::max(1 + sign(0) * own_rate, own_rate / rate);
      return move(nearest, x, sign(0) * own_rate);
    }
    if (options_.rule == LvqRule::glvq) {
      const auto own = *std::find_if(ranked.begin(), ranked.end(), agrees);
      const auto rival = *std::find_if_not(ranked.begin(), ranked.end(), agrees);
      const double sum = own.first + rival.first;
      if (sum == 0) return;
      const double margin = (own.first - rival.first) / sum;
      const double slope = rate / std::pow(1 + 32 * margin * margin, 2);
      move(own.second, x, slope * 2 * rival.first / sum);
      return move(rival.second, x, -slope * 2 * own.first / sum);
    }
    const double ratio = (1 - window) / (1 + window);
    const bool at_border = sign(0) != sign(1) && ranked[0].first > ratio * ratio * ranked[1].first;
    const bool inside = options_.rule == LvqRule::lvq3 && sign(0) + sign(1) == 2;
    for (const std::size_t rank : {0, 1}) {
      if (at_border) move(ranked[rank].second, x, sign(rank) * rate);
      if (inside) move(ranked[rank].second, x, options_.epsilon * decay * rate);
    }
  }

  void move(std::size_t c, const double* x, double step) {
    double* p = prototypes_.row(c);
    for (std::size_t j = 0; j < prototypes_.cols; ++j)
      p[j] = std::clamp(p[j] + step * (x[j] - p[j]), fence_[j].first, fence_[j].second);
  }

  const Problem& problem_;
  const LvqOptions& options_;
  Matrix<double> prototypes_;
  std::vector<double> rates_;
  Buffer<std::uint32_t> order_;
  std::vector<std::pair<double, double>> fence_;
};

// `lvq` from a given start and at a given rate, with the search that suits any shape.
Matrix<double> fit_in_batches(const Problem& problem) {
  const LvqOptions& options = problem.options;
  Team team({1, {}});
  Examples examples(problem.points, problem.labels, {}, team);
  Random random(options.random_state);
  LvqModel model;
  prepare_model(model, examples, options, random, team);
  std::uint32_t seed = 0;
  random.words(&seed, 1);
  SplitMix stream(seed);
  Trainer trainer(model, examples, options, LvqSearch::batch);
  for (std::size_t epoch = 0; epoch < options.max_iter; ++epoch) {
    if (options.shuffle) shuffle_rows(examples.order, stream, team);
    trainer.pass(options.learning_rate.value_or(0),
                 1 - static_cast<double>(epoch) / static_cast<double>(options.max_iter), team);
  }
  return model.prototypes;
}

double largest_relative_gap(const Matrix<double>& a, const Matrix<double>& b) {
  double gap = 0;
  for (std::size_t c = 0; c < a.rows; ++c) {
    const double square = squared_distance(a.row(c), b.row(c), a.cols);
    const double norm = std::inner_product(b.row(c), b.row(c) + a.cols, b.row(c), 0.0);
    if (square != 0 && !(square / norm <= gap)) gap = square / norm;
  }
  return std::sqrt(gap);
}

TEST_CASE("every LVQ rule moves the prototypes that the naive rule moves") {
  const std::pair<std::size_t, std::size_t> shapes[] = {{1, 2}, {2, 9},   {3, 4},  {4, 7},
                                                        {5, 3}, {16, 17}, {35, 8}, {11, 43}};
  unsigned seed = 0;
  for (const Kind kind :
       {Kind::plain, Kind::ties, Kind::offset, Kind::far_apart, Kind::outlier, Kind::tiny, Kind::huge}) {
    for (const auto& [cols, count] : shapes) {
      for (const LvqRule rule : kRules) {
        ++seed;
        CAPTURE(seed);
        Problem problem(kind, 150, cols, count, seed);
        problem.options.rule = rule;
        problem.options.max_iter = 2;
        // Halving whole numbers keeps on making ties.
        problem.options.learning_rate = kind == Kind::ties && rule != LvqRule::glvq ? 0.5 : 0.05;
        problem.options.shuffle = seed % 2 == 0;
        problem.options.random_state = seed;
        const Matrix<double> expected = NaiveLvq(problem).fit();
        for (const Matrix<double>& fitted :
             {lvq(problem.points, problem.labels, problem.options).prototypes, fit_in_batches(problem)}) {
          // Only GLVQ's steps depend on the order of a sum.
          CHECK(largest_relative_gap(fitted, expected) <= (rule == LvqRule::glvq ? 1e-9 : 0));
        }
      }
    }
  }
}

TEST_CASE("LVQ notices when many small moves change a row's choice") {
  unsigned seed = 0;
  for (const Kind kind : {Kind::plain, Kind::ties, Kind::offset, Kind::outlier}) {
    for (const std::size_t count : {3, 20, 33}) {
      for (const LvqRule rule : kRules) {
        ++seed;
        CAPTURE(seed);
        Problem problem(kind, 1500, (count > 32 ? 8 : 5) + seed % 2, count, seed);
        problem.options.rule = rule;
        problem.options.max_iter = 1;
        problem.options.learning_rate = 0.004;
        const Matrix<double> fitted = fit_in_batches(problem);
        CHECK(largest_relative_gap(fitted, NaiveLvq(problem).fit()) <= (rule == LvqRule::glvq ? 1e-9 : 0));
      }
    }
  }
}

TEST_CASE("LVQ's shuffle makes every order about equally likely") {
  Team team({1, {}});
  SplitMix stream(0);
  std::vector<int> counts(27);
  for (int draw = 0; draw < 6000; ++draw) {
    Buffer<std::uint32_t> order(3);
    std::iota(order.begin(), order.end(), 0);
    shuffle_rows(order, stream, team);
    ++counts[order[0] * 9 + order[1] * 3 + order[2]];
  }
  CHECK(std::count_if(counts.begin(), counts.end(), [](int count) { return std::abs(count - 1000) < 120; }) ==
        6);
}

TEST_CASE("LVQ's highest score names the predicted class") {
  const Problem problem(Kind::plain, 300, 3, 6, 1);
  LvqOptions options;
  options.prototypes_by_class = {1, 2, 3};
  const LvqModel model = lvq(problem.points, problem.labels, options);
  CHECK(model.labels == Labels{0, 1, 1, 2, 2, 2});
  Matrix<double> scores(300, 4);
  lvq_scores(problem.points, model.prototypes, model.labels, 4, scores.values.data());
  Labels highest;
  for (std::size_t i = 0; i < 300; ++i)
    highest.push_back(
        static_cast<std::int32_t>(std::max_element(scores.row(i), scores.row(i) + 4) - scores.row(i)));
  CHECK(highest == lvq_predict(problem.points, model.prototypes, model.labels));
  CHECK(scores(0, 3) == -1);
}

TEST_CASE("LVQ refuses labels and models that do not fit the rows") {
  Problem problem(Kind::plain, 20, 2, 3, 1);
  const LvqModel model = lvq(problem.points, problem.labels, {});
  CHECK_THROWS_AS(lvq(problem.points, Labels(19), {}), std::invalid_argument);
  CHECK_THROWS_AS(lvq(problem.points, Labels(20, -1), {}), std::invalid_argument);
  CHECK_THROWS_AS(lvq(problem.points, Labels(20, 3), problem.options), std::invalid_argument);
  CHECK_THROWS_AS(lvq_predict(problem.points, model.prototypes, Labels(2)), std::invalid_argument);
  CHECK_THROWS_AS(lvq_partial_fit(Matrix<double>(20, 3), problem.labels, model, {}), std::invalid_argument);
  LvqModel broken = model;
  broken.rates.pop_back();
  CHECK_THROWS_AS(lvq_partial_fit(problem.points, problem.labels, broken, {}), std::invalid_argument);
  LvqOptions options;
  options.prototypes_by_class = {1, 1};
  CHECK_THROWS_AS(lvq(problem.points, problem.labels, options), std::invalid_argument);
}

}  // namespace
}  // namespace covey
