#include "kmeans/refine.hpp"

#include <algorithm>
#include <limits>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "core/rows.hpp"
#include "kmeans/starts.hpp"
#include "search/center_distances.hpp"

namespace covey {
namespace {

constexpr std::size_t kUsualDepth = 5;
constexpr double kLeastGain = 1e-4;  // the share of the inertia that a breath must save to keep its depth

std::vector<std::size_t> rising_order(const std::vector<double>& values) {
  std::vector<std::size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t a, std::size_t b) { return values[a] < values[b]; });
  return order;
}

// The centres, plus one beside each of the `depth` whose clusters have the largest errors.
Matrix<double> breathe_in(const KMeansResult& fit, std::size_t depth, const LloydJob& job, Team& team) {
  const Buffer<double> squares =
      CenterDistances(job.points, fit.centers, team).to_own(fit.labels.data(), team);
  std::vector<double> errors(fit.centers.rows);
  std::vector<double> largest(fit.centers.rows);
  std::vector<std::size_t> farthest(fit.centers.rows);
  for (std::size_t row = 0; row < squares.size(); ++row) {
    const std::size_t cluster = fit.labels[row];
    errors[cluster] += job.weights[row] * squares[row];
    if (squares[row] <= largest[cluster] || job.weights[row] == 0) continue;
    largest[cluster] = squares[row];
    farthest[cluster] = row;
  }
  Matrix<double> centers = room_for_centers(fit.centers.rows + depth, fit.centers.cols);
  append_centers(fit.centers, centers, team);
  const std::vector<std::size_t> order = rising_order(errors);
  for (auto cluster = order.rbegin(); cluster != order.rbegin() + depth && errors[*cluster] > 0; ++cluster) {
    // A small step towards the farthest row cuts the cluster near its middle, and usually across its length.
    Matrix<double> added = job.points.take({farthest[*cluster]});
    for (std::size_t j = 0; j < centers.cols; ++j)
      added(0, j) = fit.centers(*cluster, j) + (added(0, j) - fit.centers(*cluster, j)) / 64;
    if (job.points.scales != nullptr) normalise(added.row(0), added.cols);
    append_centers(added, centers, team);
  }
  return centers;
}

// For each centre, how much the inertia would rise if its rows went to their second nearest.
std::vector<double> utilities(const Matrix<double>& centers, const LloydJob& job, Team& team) {
  const CenterDistances distances(job.points, centers, team, true);
  const Blocks blocks{job.points.rows(),
                      round_up(rows_per_task((job.points.values_per_row() + 2) * centers.rows / 4), 16)};
  PerWorker<CenterDistances::Scratch> scratches(team.size());
  PerWorker<Buffer<simd::ExactNearest>> found(team.slots());
  std::vector<double> utility(centers.rows);
  std::size_t row = 0;
  team.reduce(
      blocks.number(),
      [&](std::size_t block, std::size_t slot, std::size_t worker) {
        found[slot].resize(blocks.end(block) - blocks.begin(block));
        distances.nearest_two(blocks.begin(block), blocks.end(block), found[slot].data(), scratches[worker]);
      },
      [&](std::size_t slot) {
        for (const simd::ExactNearest& two : found[slot])
          utility[two.position] += job.weights[row++] * (two.second - two.first);
      });
  return utility;
}

std::size_t nearest_other(const Matrix<double>& centers, std::size_t center) {
  std::pair<double, std::size_t> best{std::numeric_limits<double>::infinity(), center};
  for (std::size_t other = 0; other < centers.rows; ++other) {
    if (other != center)
      best = std::min(best, {squared_distance(centers.row(center), centers.row(other), centers.cols), other});
  }
  return best.second;
}

// Removes the least useful centres until `wanted` are left.
Matrix<double> breathe_out(const Matrix<double>& centers, std::size_t wanted, const LloydJob& job,
                           Team& team) {
  enum class Fate : char { open, spared, removed };
  std::vector<Fate> fates(centers.rows, Fate::open);
  std::size_t left = centers.rows;
  // At most half as many are removed as there are, and each spares one other, so the candidates never run
  // out.
  for (const std::size_t center : rising_order(utilities(centers, job, team))) {
    if (left == wanted) break;
    if (fates[center] != Fate::open) continue;
    fates[center] = Fate::removed;
    --left;
    // Two neighbours each look useless only because of the other.
    Fate& neighbour = fates[nearest_other(centers, center)];
    if (neighbour == Fate::open) neighbour = Fate::spared;
    team.poll();
  }
  Matrix<double> kept = room_for_centers(wanted, centers.cols);
  for (std::size_t center = 0; center < centers.rows; ++center) {
    if (fates[center] != Fate::removed) append_centers(take_rows(centers, {center}), kept, team);
  }
  return kept;
}

}  // namespace

KMeansResult refine(KMeansResult start, Lloyd& lloyd, Team& team) {
  LloydJob& job = lloyd.job();
  job.reports_rounds = false;
  const std::size_t count = start.centers.rows;
  const std::size_t spare_rows = job.weights.positive_rows() - std::min(count, job.weights.positive_rows());
  // Many clusters have many misplaced centres, and deep breaths move them together.
  std::size_t depth = std::min({std::max(kUsualDepth, count / 20), count - 1, spare_rows});
  team.begin_stage("Refining", depth);
  // Shared, because copying wide centres takes long enough to hold up Ctrl-C.
  auto best = std::make_shared<KMeansResult>(std::move(start));
  auto current = best;
  while (depth > 0 && best->inertia > 0) {
    const Matrix<double> crowded = lloyd.converge(breathe_in(*current, depth, job, team)).centers;
    current = std::make_shared<KMeansResult>(lloyd.run(breathe_out(crowded, count, job, team)));
    const bool gained = current->inertia < best->inertia * (1 - kLeastGain);
    if (current->inertia < best->inertia) best = current;
    const std::size_t step = gained ? 0 : depth > 2 * kUsualDepth ? depth / 2 : 1;
    depth -= step;
    team.advance(step);
  }
  // The breaths stop as early as any run does; the winner is worth taking further.
  job.least_shift /= 1000;
  Matrix<double> centers = room_for_centers(count, best->centers.cols);
  append_centers(best->centers, centers, team);
  KMeansResult polished = lloyd.run(std::move(centers));
  return std::move(polished.inertia < best->inertia ? polished : *best);
}

}  // namespace covey
