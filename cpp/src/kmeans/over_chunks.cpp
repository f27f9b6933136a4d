#include "kmeans/over_chunks.hpp"

#include <algorithm>
#include <utility>

#include "core/checks.hpp"
#include "core/lifted_weights.hpp"
#include "core/random.hpp"
#include "kmeans/input.hpp"
#include "kmeans/starts.hpp"

namespace covey {
namespace {

using Step = ChunkRequest::Step;

class RemoteRows final : public AssignedRows {
 public:
  RemoteRows(const KMeansChunks& chunks, const std::vector<double>& origin, const Matrix<double>& centers)
      : chunks_(chunks), origin_(origin), centers_(centers) {}

  // Chunks work out labels when a request needs them, and the centres' moves too.
  void assign(ClusterTotals* totals) override {
    if (totals == nullptr) return;
    totals->absorb(chunks_.ask({Step::reassign, origin_, centers_, std::exchange(previous_, centers_)}));
  }
  void centers_moved(const std::vector<double>&) override {}

  void add_all(ClusterTotals& totals, const std::vector<Relocation>& relocations) override {
    Matrix<double> table(relocations.size(), 2);
    for (std::size_t i = 0; i < table.rows; ++i) {
      table(i, 0) = static_cast<double>(relocations[i].row);
      table(i, 1) = relocations[i].cluster;
    }
    totals.absorb(chunks_.ask({Step::add_all, origin_, centers_, std::move(table)}));
  }

  std::vector<ListedRow> farthest(std::size_t count, const std::vector<double>& noise) override {
    Matrix<double> table(1, noise.size());
    table.values = noise;
    return listed_rows(chunks_.ask({Step::farthest, origin_, centers_, std::move(table), count}));
  }

 private:
  const KMeansChunks& chunks_;
  const std::vector<double>& origin_;
  const Matrix<double>& centers_;
  Matrix<double> previous_;
};

// Appends up to `count` rows, drawn by weight and by their squared distance from the seeds so far.
void draw_seeds(const KMeansChunks& chunks, std::size_t count, Matrix<double>& seeds, Random& random) {
  std::uint32_t words[2];
  random.words(words, 2);
  const std::uint64_t seed = std::uint64_t{words[0]} << 32 | words[1];
  for (const ListedRow& drawn : listed_rows(chunks.ask({Step::draw, {}, seeds, {}, count, seed}))) {
    seeds.values.insert(seeds.values.end(), drawn.values.values.begin(), drawn.values.values.end());
    ++seeds.rows;
  }
}

std::size_t count_positive(const std::vector<double>& values) {
  return std::count_if(values.begin(), values.end(), [](double value) { return value > 0; });
}

// Draws several times as many seeds as clusters, weights each by the rows nearest to it, and clusters those.
Matrix<double> scalable_start(const KMeansChunks& chunks, const KMeansOptions& options, Random& random,
                              Team& team) {
  constexpr std::size_t kRounds = 5;
  const std::size_t clusters = options.n_clusters;
  Matrix<double> seeds(0, chunks.outline.cols());
  team.begin_stage("k-means||", kRounds);
  draw_seeds(chunks, 1, seeds, random);
  std::vector<double> weights;
  std::size_t distinct = 0;
  for (std::size_t round = 1;; ++round) {
    draw_seeds(chunks, 2 * clusters, seeds, random);
    team.advance(round <= kRounds ? 1 : 0);
    team.poll();
    if (round < kRounds) continue;
    // Copies of a few rows can use up the draws. Go on for as long as there are more rows to find.
    weights = chunks.ask({Step::seed_weights, {}, seeds}).values;
    const std::size_t before = std::exchange(distinct, count_positive(weights));
    if (distinct >= clusters || distinct == before) break;
  }
  KMeansOptions reduction;
  reduction.n_clusters = std::min(clusters, distinct);
  reduction.n_init = 3;
  reduction.metric = options.metric;
  reduction.random_state = random.share();
  reduction.sample_weight = weights;
  const Matrix<double> found = kmeans(seeds, reduction, team.nested(team.size())).centers;
  Matrix<double> start(clusters, found.cols);
  for (std::size_t c = 0; c < clusters; ++c) std::copy_n(found.row(c % found.rows), found.cols, start.row(c));
  return start;
}

Matrix<double> next_start(const KMeansChunks& chunks, const KMeansOptions& options, const Points& sample,
                          Random& random, Team& team) {
  if (auto given = given_start(options, sample)) return std::move(*given);
  if (options.init == KMeansInit::plus_plus) return scalable_start(chunks, options, random, team);
  Matrix<double> start(0, sample.cols());
  draw_seeds(chunks, options.n_clusters, start, random);
  return start;
}

}  // namespace

KMeansResult kmeans_over_chunks(const KMeansChunks& chunks, const KMeansOptions& options,
                                const Execution& execution) {
  check_job(chunks.outline, options.n_clusters, 0);
  check_stopping_rule(options.max_iter, options.tol);
  check_total_weight_is_not_tiny(chunks.total_weight);
  check_positive_rows(chunks.positive_rows, options.n_clusters);
  require(!options.refine, "refine=True needs all the rows on one machine: raise n_init instead.");
  Team team(execution);
  const Matrix<double> heaviest = take_rows(chunks.outline, {0});
  const FitInput sample(heaviest, Weights({}, 1), options.metric, false, team);
  const std::vector<double> pivot = sample.points.take({0}).values;
  const ColumnSummary columns =
      summary_from(chunks.ask({Step::moments, pivot, {}}).values, pivot, chunks.total_weight);
  const LloydJob job{sample.points,
                     sample.weights,
                     columns.origin,
                     options.max_iter,
                     options.tol * columns.mean_variance,
                     chunks.outline.is_float32()};

  Random random(options.random_state);
  KMeansResult best;
  for (std::size_t run = 0; run < count_runs(options); ++run) {
    KMeansResult result;
    result.centers = next_start(chunks, options, sample.points, random, team);
    RemoteRows rows(chunks, columns.origin, result.centers);
    result.n_iter = run_rounds(rows, job, result.centers, team);
    std::vector<double> sizes = chunks.ask({Step::score, columns.origin, result.centers}).values;
    result.inertia = sample.inertia_from(sizes.back());
    sizes.pop_back();
    result.n_occupied = count_positive(sizes);
    // A gain within rounding is the same clusters under other numbers.
    if (run == 0 || result.inertia < best.inertia * (1 - 1e-12)) best = std::move(result);
  }
  return best;
}

}  // namespace covey
