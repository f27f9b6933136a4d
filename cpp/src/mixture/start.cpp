#include "mixture/start.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/checks.hpp"
#include "core/polling.hpp"
#include "core/rows.hpp"
#include "covey/kmeans.hpp"
#include "mixture/model.hpp"

namespace covey {
namespace {

void assign_to_first(const RowBlock& block) { std::fill_n(&block.at(0, 0), block.count(), 1.0); }

Mixture from_kmeans(const MixtureJob& job, Updater& updater, Random& random) {
  KMeansOptions options;
  options.n_clusters = job.options.n_components;
  options.random_state = random.share();
  options.sample_weight = job.options.sample_weight;
  KMeansResult clusters = kmeans(job.points, options, job.team.nested(job.team.size()));
  const Pass pass = [&](const Anchors& anchors) {
    return summarise_clusters(job.summariser, clusters.labels, anchors);
  };
  return from_clusters(pass, std::move(clusters.centers), updater, job.team);
}

// Every mean comes out near the overall mean, so one pass about that is accurate. It has to be: the draws are
// made a few rows at a time and not kept.
Mixture from_random_responsibilities(const MixtureJob& job, const Updater& updater, Random& random) {
  const std::size_t components = job.options.n_components;
  const Moments overall = overall_moments(job, simd::Squares::diagonal);
  Matrix<double> origins(components, job.points.cols());
  for (std::size_t at = 0; at < origins.values.size(); ++at) {
    const std::size_t j = at % origins.cols;
    origins.values[at] =
        overall.anchors.origins(0, j) + overall.summary.first(0)[j] / overall.summary.mass(0);
  }
  const Anchors anchors = updater.anchors_at(std::move(origins), std::vector<double>(components));
  Moments moments{anchors, Summary(anchors, job.team)};
  const Blocks batches{job.points.rows(), rows_per_task(components)};
  for (std::size_t batch = 0; batch < batches.number(); ++batch) {
    const std::size_t begin = batches.begin(batch);
    const std::vector<double> draws = random.uniform((batches.end(batch) - begin) * components);
    const auto assign = [&](const RowBlock& block) {
      for (std::size_t i = 0; i < block.count(); ++i) {
        const double* row = &draws[(block.first + i - begin) * components];
        const double sum = std::accumulate(row, row + components, 0.0);
        for (std::size_t c = 0; c < components; ++c) block.at(c, i) = row[c] / sum;
      }
    };
    moments.summary.merge(job.summariser.summarise(assign, anchors, begin, batches.end(batch)), job.team);
  }
  return updater.update(moments, job.team);
}

// `choice(rows, count, replace=False)`, which shuffles all the rows and takes the first few.
std::vector<std::size_t> first_of_shuffle(std::size_t rows, std::size_t count, Random& random, Team& team) {
  Buffer<std::uint32_t> order(rows);
  team.for_blocks({rows, rows_per_task(1)}, [&](std::size_t begin, std::size_t end, std::size_t) {
    std::iota(order.data() + begin, order.data() + end, static_cast<std::uint32_t>(begin));
  });
  std::vector<std::uint32_t> words;
  std::uint32_t mask = ~std::uint32_t{0};
  for (std::size_t last = rows - 1; last > 0; team.poll()) {
    words.resize(std::min<std::size_t>(last, 1 << 14));  // each row that is left takes at least one
    random.words(words.data(), words.size());
    for (const std::uint32_t word : words) {
      while (mask / 2 >= last) mask /= 2;
      if ((word & mask) <= last) std::swap(order[last--], order[word & mask]);
    }
  }
  return {order.begin(), order.begin() + static_cast<std::ptrdiff_t>(count)};
}

std::vector<std::size_t> pick_rows(const MixtureJob& job, Random& random) {
  const std::size_t rows = job.points.rows();
  const std::size_t count = job.options.n_components;
  if (job.options.init == MixtureInit::plus_plus)
    return kmeans_plusplus(job.points, {count, 0, random.share(), job.options.sample_weight},
                           job.team.nested(job.team.size()));
  const Span<double> given = job.options.sample_weight;
  if (std::adjacent_find(given.begin(), given.end(), std::not_equal_to<>()) == given.end() &&
      rows <= std::numeric_limits<std::uint32_t>::max()) {
    return first_of_shuffle(rows, count, random, job.team);
  }
  return random.distinct_rows(rows, count, job.weights);
}

// The sum of the outer products of the rows, without one copy of each picked row.
Summary products_of_others(const MixtureJob& job, std::vector<std::size_t> picks) {
  std::sort(picks.begin(), picks.end());
  const auto assign = [&](const RowBlock& block) {
    assign_to_first(block);
    auto pick = std::lower_bound(picks.begin(), picks.end(), block.first);
    for (; pick != picks.end() && *pick < block.first + block.count(); ++pick) {
      const double weight = job.weights[*pick] * job.summariser.weight_scale();
      block.at(0, *pick - block.first) = weight > 1 ? 1 - 1 / weight : 0;
    }
  };
  const Anchors at_zero{simd::Squares::full, Matrix<double>(1, job.points.cols()), {0.0}};
  return job.summariser.summarise(assign, at_zero, 0, job.points.rows());
}

// scikit-learn's is the sum of the other rows' outer products over the number of components. That is not
// centred, so far from zero it hides what tells the seeds apart. A tiny sphere then takes its place, which
// gives each row to the nearest seed, as the other covariance types do.
void write_first_tied_covariance(const MixtureJob& job, const std::vector<std::size_t>& picks,
                                 Mixture& model) {
  const Matrix<double>& seeds = model.means;
  const std::size_t cols = seeds.cols;
  const Moments overall = overall_moments(job, simd::Squares::diagonal);
  double hidden = 0;  // the widest gap between seeds in such a column
  for (std::size_t j = 0; j < cols; ++j) {
    if (!is_far_from_zero(overall, j)) continue;
    for (std::size_t c = 1; c < seeds.rows; ++c)
      hidden = std::max(hidden, std::abs(seeds(c, j) - seeds(0, j)));
  }
  if (hidden > 0) {
    for (std::size_t j = 0; j < cols; ++j) model.covariances[j * cols + j] = hidden * hidden * 0x1p-52;
    return;
  }
  const Summary others = products_of_others(job, picks);
  for (std::size_t i = 0; i < cols; ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      model.covariances[i * cols + j] = model.covariances[j * cols + i] =
          others.second(0, i, j) / static_cast<double>(picks.size());
    }
  }
}

// Each component holds one row. As in scikit-learn, the weights are not normalised.
Mixture from_rows(const MixtureJob& job, Random& random) {
  const GaussianMixtureOptions& options = job.options;
  const std::vector<std::size_t> picks = pick_rows(job, random);
  const std::vector<double> weights(picks.size(), 1 / (job.weights.total() * job.summariser.weight_scale()));
  Mixture model{options.covariance_type, weights, take_rows(job.points, picks), {}, {}};
  const CovarianceShape shape(model);
  const std::size_t cols = shape.cols;
  grow_polling(model.covariances, shape.values(), shape.has_matrices ? 0 : options.reg_covar, job.team);
  if (options.covariance_type == CovarianceType::tied) write_first_tied_covariance(job, picks, model);
  for (std::size_t c = 0; shape.has_matrices && c < shape.count; ++c) {
    for (std::size_t j = 0; j < cols; ++j)
      model.covariances[c * shape.size + j * cols + j] += options.reg_covar;
  }
  return model;
}

}  // namespace

Summary summarise_clusters(Summariser& summariser, Span<std::int32_t> labels, const Anchors& anchors) {
  const Summariser::Assign assign = [&](const RowBlock& block) {
    for (std::size_t i = 0; i < block.count(); ++i) block.at(labels[block.first + i], i) = 1;
  };
  return summariser.summarise(assign, anchors, 0, labels.size());
}

Mixture from_clusters(const Pass& pass, Matrix<double> centers, Updater& updater, Team& team) {
  const std::vector<double> shares(centers.rows);
  return updater.update(updater.gather(pass, updater.anchors_at(std::move(centers), shares)), team);
}

Moments overall_moments(const MixtureJob& job, simd::Squares squares) {
  std::size_t row = 0;
  while (job.weights[row] == 0) ++row;
  const Pass pass = [&](const Anchors& anchors) {
    return job.summariser.summarise(assign_to_first, anchors, 0, job.points.rows());
  };
  return overall_moments(pass, take_rows(job.points, {row}), squares);
}

Mixture draw_start(const MixtureJob& job, Updater& updater, Random& random) {
  require(job.weights.positive_rows() >= job.options.n_components, "Only ", job.weights.positive_rows(),
          " rows have a positive sample_weight, fewer than n_components=", job.options.n_components, ".");
  if (job.options.init == MixtureInit::kmeans) return from_kmeans(job, updater, random);
  if (job.options.init == MixtureInit::random) return from_random_responsibilities(job, updater, random);
  return from_rows(job, random);
}

}  // namespace covey
