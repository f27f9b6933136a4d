// The mixture kernels against EM written from its definition, at widths that reach each tile and tail.
#include <doctest/doctest.h>

#include <algorithm>
#include <numeric>

#include "covey/mixture.hpp"
#include "hard_points.hpp"
#include "mixture/density.hpp"
#include "mixture/summarise.hpp"
#include "search/cholesky.hpp"

using namespace hard_points;
using covey::CovarianceType;
using covey::Mixture;

namespace {

constexpr CovarianceType kTypes[] = {CovarianceType::full, CovarianceType::tied, CovarianceType::diag,
                                     CovarianceType::spherical};

// Entry (i, j) of a component's covariance or factor.
double entry(const Mixture& model, const std::vector<double>& values, size_t c, size_t i, size_t j) {
  const size_t cols = model.means.cols;
  if (model.covariance_type == CovarianceType::full) return values[(c * cols + i) * cols + j];
  if (model.covariance_type == CovarianceType::tied) return values[i * cols + j];
  return i != j ? 0 : values[model.covariance_type == CovarianceType::diag ? c * cols + i : c];
}

struct Posterior {
  Matrix<double> shares;
  std::vector<double> log_densities;
};

Posterior naive_posterior(const Matrix<double>& points, const Mixture& model) {
  const size_t count = model.means.rows;
  Posterior out{Matrix<double>(points.rows, count), {}};
  for (size_t row = 0; row < points.rows; ++row) {
    double* scores = out.shares.row(row);
    for (size_t c = 0; c < count; ++c) {
      scores[c] = std::log(model.weights[c]);
      for (size_t j = 0; j < points.cols; ++j) {
        double white = 0;
        for (size_t i = 0; i <= j; ++i)
          white += (points(row, i) - model.means(c, i)) * entry(model, model.precisions_cholesky, c, i, j);
        scores[c] += std::log(entry(model, model.precisions_cholesky, c, j, j) / 2.5066282746310002) -
                     white * white / 2;
      }
    }
    const double best = *std::max_element(scores, scores + count);
    double total = 0;
    for (size_t c = 0; c < count; ++c) total += scores[c] = std::exp(scores[c] - best);
    for (size_t c = 0; c < count; ++c) scores[c] /= total;
    out.log_densities.push_back(best + std::log(total));
  }
  return out;
}

// The largest error in `next`, which should be one round on from the responsibilities.
double update_error(const Case& data, const Matrix<double>& shares, const Mixture& next) {
  const size_t cols = data.shape.cols;
  const bool is_tied = next.covariance_type == CovarianceType::tied;
  const auto weighted_sum = [&](size_t c, const auto& value) {
    double sum = 0;
    for (size_t row = 0; row < shares.rows; ++row) sum += data.weight(row) * shares(row, c) * value(row);
    return sum;
  };
  double total = 0;
  for (size_t row = 0; row < shares.rows; ++row) total += data.weight(row);
  double error = 0;
  std::vector<double> wanted(next.covariances.size());
  for (size_t c = 0; c < shares.cols; ++c) {
    const double mass = weighted_sum(c, [](size_t) { return 1.0; });
    error = std::max(error, std::abs(mass / total - next.weights[c]));
    for (size_t i = 0; i < cols; ++i) {
      const auto gap = [&](size_t row, size_t j) { return data.points(row, j) - next.means(c, j); };
      error = std::max(error, std::abs(weighted_sum(c, [&](size_t row) { return gap(row, i); })) / mass);
      for (size_t j = 0; j < cols; ++j) {
        const double value = weighted_sum(c, [&](size_t row) { return gap(row, i) * gap(row, j); }) / mass +
                             (i == j ? 0.5 : 0);
        if (is_tied) wanted[i * cols + j] += value * mass / total;
        if (next.covariance_type == CovarianceType::full) wanted[(c * cols + i) * cols + j] = value;
        if (next.covariance_type == CovarianceType::diag && i == j) wanted[c * cols + i] = value;
        if (next.covariance_type == CovarianceType::spherical && i == j)
          wanted[c] += value / static_cast<double>(cols);
      }
    }
  }
  for (size_t at = 0; at < wanted.size(); ++at)
    error = std::max(error, std::abs(wanted[at] - next.covariances[at]));
  return error;
}

bool are_close(const std::vector<double>& got, const std::vector<double>& wanted) {
  return std::equal(got.begin(), got.end(), wanted.begin(), wanted.end(),
                    [](double a, double b) { return std::abs(a - b) <= 1e-9 * std::abs(b) + 1e-300; });
}

Mixture fitted(const Matrix<double>& points, CovarianceType type) {
  covey::GaussianMixtureOptions options;
  options.n_components = 3;
  options.covariance_type = type;
  return covey::gaussian_mixture(points, options).model;
}

// In the first block, by the screen.
size_t scores_left_out(const Case& data, const Mixture& model) {
  covey::Team team({});
  const covey::Density density(model, data.shape.rows, team);
  covey::RowBlock block;
  block.load(data.view, 0, data.shape.rows, density.block_shape());
  density.score(block, 0, team);
  size_t count = 0;
  for (size_t c = 0; c < model.weights.size(); ++c) {
    for (size_t i = 0; i < block.count(); ++i) count += model.weights[c] > 0 && std::isinf(block.at(c, i));
  }
  return count;
}

}  // namespace

TEST_CASE("a mixture's round and queries match their definitions") {
  const std::vector<Shape> shapes = {{401, 1, 2},  {410, 2, 9},   {97, 3, 5},   {99, 4, 3},   {120, 5, 4},
                                     {75, 6, 2},   {130, 7, 3},   {205, 8, 11}, {150, 11, 1}, {90, 13, 3},
                                     {101, 22, 2}, {50, 33, 2},   {20, 68, 2},  {60, 9, 5},   {55, 10, 2},
                                     {70, 12, 2},  {45, 16, 5},   {40, 19, 6},  {500, 7, 23}, {203, 49, 9},
                                     {100, 56, 3}, {130, 270, 19}};
  for_each_case(shapes, {"blobs", "uniform"}, [](const Case& data) {
    for (const CovarianceType type : kTypes) {
      if (data.shape.cols > 68 && (type == CovarianceType::full || type == CovarianceType::tied)) continue;
      CAPTURE(type);
      covey::GaussianMixtureOptions options;
      options.n_components = data.shape.centers;
      options.covariance_type = type;
      options.reg_covar = 0.5;
      options.sample_weight = data.weights;
      options.max_iter = 0;
      const covey::GaussianMixtureResult start = covey::gaussian_mixture(data.view, options);
      const Posterior wanted = naive_posterior(data.points, start.model);

      std::vector<double> got(wanted.shares.values.size());
      covey::mixture_probabilities(data.view, start.model, got.data());
      CHECK(are_close(got, wanted.shares.values));
      got.resize(data.shape.rows);
      covey::mixture_log_densities(data.view, start.model, got.data());
      CHECK(are_close(got, wanted.log_densities));
      std::vector<std::int32_t> labels;
      for (size_t row = 0; row < data.shape.rows; ++row) {
        const double* shares = wanted.shares.row(row);
        labels.push_back(
            static_cast<std::int32_t>(std::max_element(shares, shares + data.shape.centers) - shares));
      }
      CHECK(start.labels == labels);

      options.max_iter = 1;
      options.warm_start = &start.model;
      CHECK(update_error(data, wanted.shares, covey::gaussian_mixture(data.view, options).model) < 1e-10);
    }
  });
}

TEST_CASE("screening the components changes no bit of a query") {
  for_each_case({{200, 48, 40}, {150, 67, 9}, {110, 300, 53}}, kKinds, [](const Case& data) {
    const size_t cols = data.shape.cols;
    const size_t count = data.shape.centers;
    for (const CovarianceType type : {CovarianceType::diag, CovarianceType::spherical}) {
      CAPTURE(type);
      Mixture model;
      model.covariance_type = type;
      model.means = spaced_rows(data.points, count);
      model.weights.assign(count, 1 / static_cast<double>(count - 1));
      model.weights[2] = 0;
      const double unit = data.kind == "tiny" || data.kind == "huge" ? std::abs(data.points(0, 0)) : 1;
      for (size_t i = 0; i < count * (type == CovarianceType::diag ? cols : 1); ++i) {
        const double deviation = unit * (data.kind == "near ties" ? 0.1 : std::pow(1.2, i * i % 13) / 8);
        model.covariances.push_back(deviation * deviation);
        model.precisions_cholesky.push_back(1 / deviation);
      }
      const auto query = [&](const covey::DataView& points) {
        std::vector<double> values(points.rows() * (count + 1));
        covey::mixture_probabilities(points, model, values.data());
        covey::mixture_log_densities(points, model, &values[points.rows() * count]);
        return std::pair(covey::mixture_labels(points, model), values);
      };
      const auto [labels, values] = query(data.view);
      size_t wrong = 0;
      for (size_t row = 0; row < data.shape.rows; ++row) {
        const auto [label, alone] = query(data.points.view().slice(row, row + 1));  // too few to screen
        wrong += label[0] != labels[row] ||
                 alone.back() != values[data.shape.rows * data.shape.centers + row] ||
                 !std::equal(alone.begin(), alone.end() - 1, &values[row * data.shape.centers]);
      }
      CHECK(wrong == 0);
      if (data.kind == "blobs" && count > 9) CHECK(scores_left_out(data, model) > count);
    }
  });
}

TEST_CASE("the kernels' logarithm is good to a few roundings") {
  constexpr size_t kCount = 2400;
  covey::Buffer<double> reciprocals(kCount);
  for (size_t i = 0; i < kCount; ++i) {
    const auto step = static_cast<double>(i + 1);
    reciprocals[i] = i % 2 == 0 ? std::exp2(-0.4137 * step) : 1 - std::exp2(-0.0211 * step - 1);
  }
  covey::Buffer<double> logarithms(kCount, 0.0);
  covey::simd::kernels<covey::simd::DensityKernels>().finish_logarithms(reciprocals.data(), kCount,
                                                                        logarithms.data());
  for (size_t i = 0; i < kCount; ++i) CHECK(std::abs(logarithms[i] / -std::log(reciprocals[i]) - 1) < 5e-16);
}

TEST_CASE("a covariance, its precision and their factors agree") {
  covey::Team team({});
  for (const size_t cols : {1, 2, 7, 8, 9, 30, 64, 65, 139}) {
    CAPTURE(cols);
    const Matrix<double> values = make("uniform", cols, cols, false);
    Matrix<double> covariance(cols, cols);
    for (size_t i = 0; i < cols; ++i) {
      for (size_t j = 0; j <= i; ++j)
        covariance(i, j) = covariance(j, i) =
            std::sin(values(i, j)) + (i == j ? 2 * static_cast<double>(cols) : 0);
    }
    Matrix<double> factor(cols, cols), precision(cols, cols), same_factor(cols, cols),
        same_covariance(cols, cols);
    REQUIRE(covey::factor_covariance(covariance.row(0), cols, factor.row(0), team));
    covey::precision_of(factor.row(0), cols, true, precision.row(0), team);
    REQUIRE(covey::factor_precision(precision.row(0), cols, same_factor.row(0), team));
    covey::covariance_of(factor.row(0), cols, same_covariance.row(0), team);
    double error = 0;
    for (size_t i = 0; i < cols; ++i) {
      for (size_t j = 0; j < cols; ++j) {
        const double product =
            std::inner_product(precision.row(i), precision.row(i) + cols, covariance.row(j), 0.0);
        error += std::abs(product - (i == j ? 1 : 0)) + std::abs(factor(i, j) - same_factor(i, j)) +
                 std::abs(covariance(i, j) - same_covariance(i, j));
      }
    }
    CHECK(error < 1e-9);
    covariance(cols - 1, cols - 1) = 0;
    CHECK_FALSE(covey::factor_covariance(covariance.row(0), cols, factor.row(0), team));
  }
}

TEST_CASE("mixture summaries of parts merge into the summary of the whole") {
  const Matrix<double> points = make("blobs", 500, 9, false);
  const Mixture model = fitted(points, CovarianceType::full);
  const covey::Anchors anchors{covey::simd::Squares::full, model.means, model.weights};
  covey::Team team({});
  const auto summarise = [&](size_t begin, size_t end) {
    return covey::Summariser({points.view().slice(begin, end)}, team).summarise(model, anchors);
  };
  const covey::Summary whole = summarise(0, 500);
  covey::Summary merged = summarise(0, 123);
  merged.merge(summarise(123, 500), team);
  CHECK(merged.log_likelihood == doctest::Approx(whole.log_likelihood).epsilon(1e-12));
  CHECK(merged.total_mass() == doctest::Approx(500).epsilon(1e-12));
  CHECK(merged.second(2, 8, 3) == doctest::Approx(whole.second(2, 8, 3)).epsilon(1e-10));
}

TEST_CASE("draws from a mixture have its weights, means and covariances") {
  for (const CovarianceType type : kTypes) {
    const Mixture model = fitted(make("blobs", 300, 2, false), type);
    const covey::MixtureSample sample = covey::mixture_sample(model, 20000, 1);
    double count = 0;
    double square = 0;
    double product = 0;
    for (size_t row = 0; row < sample.labels.size(); ++row) {
      if (sample.labels[row] != 1) continue;
      const double gap = sample.points(row, 1) - model.means(1, 1);
      count += 1;
      square += gap * gap;
      product += gap * (sample.points(row, 0) - model.means(1, 0));
    }
    const double variance = entry(model, model.covariances, 1, 1, 1);
    CHECK(std::abs(count / 20000 - model.weights[1]) < 0.02);
    CHECK(std::abs(square / count - variance) < 0.1 * variance);
    CHECK(std::abs(product / count - entry(model, model.covariances, 1, 1, 0)) < 0.1 * variance);
  }
}

TEST_CASE("a malformed mixture is refused") {
  const Matrix<double> points = make("blobs", 100, 2, false);
  Mixture model = fitted(points, CovarianceType::diag);
  CHECK_THROWS_AS(covey::mixture_labels(make("blobs", 5, 3, false), model), std::invalid_argument);
  model.covariance_type = CovarianceType::full;
  CHECK_THROWS_AS(covey::mixture_score(points, model), std::invalid_argument);
  CHECK_THROWS_AS(covey::mixture_sample(Mixture{}, 1), std::invalid_argument);
}
