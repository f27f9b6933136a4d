#include "kmeans/chunk.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/rows.hpp"
#include "core/split_mix.hpp"
#include "kmeans/columns.hpp"
#include "search/center_distances.hpp"

namespace covey {
namespace {

enum ListColumn : std::size_t { kKey, kRow, kCluster, kWeight, kValues };

// A number in (0, 1) for each row, which does not depend on where chunks begin.
double uniform_at(std::uint64_t seed, std::uint64_t row) {
  return (static_cast<double>(static_cast<std::int64_t>(SplitMix(seed, row).next() >> 12)) + 0.5) * 0x1p-52;
}

Matrix<double> as_row(std::vector<double> values) {
  Matrix<double> row(1, values.size());
  row.values = std::move(values);
  return row;
}

}  // namespace

std::vector<ListedRow> listed_rows(const Matrix<double>& table) {
  std::vector<ListedRow> listed;
  listed.reserve(table.rows);
  for (std::size_t i = 0; i < table.rows; ++i) {
    const double* entry = table.row(i);
    listed.push_back({entry[kKey], static_cast<std::size_t>(entry[kRow]),
                      static_cast<std::int32_t>(entry[kCluster]), entry[kWeight],
                      as_row({entry + kValues, entry + table.cols})});
  }
  return listed;
}

KMeansChunk::KMeansChunk(const DataView& rows, Span<double> weights, CenterMetric metric,
                         std::size_t first_row, bool is_kept)
    : metric_(metric),
      first_row_(first_row),
      weights_(weights, rows.rows()),
      points_(rows, metric, team_),
      lloyd_({points_, weights_, origin_, is_kept ? std::numeric_limits<std::size_t>::max() : 1, 0, false},
             team_) {
  team_.release_arithmetic();
}

Matrix<double> KMeansChunk::answer(const ChunkRequest& request) {
  const DefaultArithmetic arithmetic;
  using Step = ChunkRequest::Step;
  if (request.step == Step::moments)
    return as_row(column_moments(points_, weights_, request.origin, false, team_));
  if (request.step == Step::draw) return draw(request);
  if (request.step == Step::seed_weights) return seed_weights(request.centers);
  meet_seeds({});  // frees them
  origin_ = request.origin;
  if (request.step == Step::reassign) return reassign(request);
  assign(request.centers, nullptr);
  if (request.step == Step::add_all) return add_all(request);
  if (request.step == Step::score) return score();
  return table_of(rows_->farthest(request.count, request.detail.values));
}

// Seeds are only ever appended, so rows are compared with the new ones alone.
void KMeansChunk::meet_seeds(const Matrix<double>& seeds) {
  if (seeds_.size() > seeds.values.size() ||
      !std::equal(seeds_.begin(), seeds_.end(), seeds.values.begin())) {
    seeds_.clear();
    nearest_seeds_ = std::vector<std::int32_t>();
    seed_squares_ = Buffer<double>();
  }
  const std::size_t met = seeds_.size() / points_.cols();
  if (met == seeds.rows) return;
  Matrix<double> added(seeds.rows - met, seeds.cols);
  std::copy_n(seeds.row(met), added.values.size(), added.values.data());
  std::vector<std::int32_t> nearest = nearest_centers(points_.data, {added, metric_}, team_.nested(1));
  Buffer<double> squares = CenterDistances(points_, added, team_).to_own(nearest.data(), team_);
  for (std::size_t row = 0; met > 0 && row < points_.rows(); ++row) {
    const bool is_nearer = squares[row] < seed_squares_[row];
    nearest[row] = is_nearer ? nearest[row] + static_cast<std::int32_t>(met) : nearest_seeds_[row];
    squares[row] = std::min(squares[row], seed_squares_[row]);
  }
  seeds_ = seeds.values;
  nearest_seeds_ = std::move(nearest);
  seed_squares_ = std::move(squares);
}

// The least of exponential draws, each divided by its row's mass, are a sample without replacement in
// proportion to the masses (Efraimidis and Spirakis 2006). So no pass has to add the masses up first.
Matrix<double> KMeansChunk::draw(const ChunkRequest& request) {
  meet_seeds(request.centers);
  LeastKeys least(request.count);
  for (std::size_t row = 0; row < points_.rows(); ++row) {
    const double mass = weights_[row] * (seeds_.empty() ? 1 : seed_squares_[row]);
    const double uniform = uniform_at(request.seed, first_row_ + row);
    if (mass == 0 || !least.admits(uniform / mass))
      continue;  // That is below the key, and needs no logarithm.
    if (const double key = -std::log1p(-uniform) / mass; least.admits(key)) least.add(key, row);
  }
  return table_of(std::move(least).list(points_, weights_, nullptr));
}

Matrix<double> KMeansChunk::seed_weights(const Matrix<double>& seeds) {
  meet_seeds(seeds);
  std::vector<double> sums(seeds.rows);
  for (std::size_t row = 0; row < points_.rows(); ++row) sums[nearest_seeds_[row]] += weights_[row];
  return as_row(std::move(sums));
}

// Labels the rows by `centers`, with the help of the bounds from whichever centres came last.
void KMeansChunk::assign(const Matrix<double>& centers, ClusterTotals* changes) {
  if (!rows_) {
    centers_ = centers;
    rows_ = std::make_unique<LocalRows>(points_, weights_, centers_, lloyd_.assigner_for(centers_), team_);
  } else if (centers.values == centers_.values) {
    return;
  } else {
    std::vector<double> squared_moves(centers.rows);
    for (std::size_t c = 0; c < centers.rows; ++c)
      squared_moves[c] = squared_distance(centers.row(c), centers_.row(c), centers.cols);
    std::copy(centers.values.begin(), centers.values.end(), centers_.values.begin());
    rows_->centers_moved(squared_moves);
  }
  rows_->assign(changes);
}

Matrix<double> KMeansChunk::reassign(const ChunkRequest& request) {
  if (request.detail.rows == 0) {
    rows_.reset();
  } else {
    assign(request.detail, nullptr);
  }
  ClusterTotals changes(request.centers.rows, origin_);
  assign(request.centers, &changes);
  return changes.table();
}

Matrix<double> KMeansChunk::add_all(const ChunkRequest& request) {
  std::vector<Relocation> relocations;
  for (std::size_t i = 0; i < request.detail.rows; ++i) {
    const std::size_t row = static_cast<std::size_t>(request.detail(i, 0)) - first_row_;  // may wrap round
    if (row < points_.rows()) relocations.push_back({row, static_cast<std::int32_t>(request.detail(i, 1))});
  }
  ClusterTotals totals(centers_.rows, origin_);
  rows_->add_all(totals, relocations);
  return totals.table();
}

Matrix<double> KMeansChunk::score() {
  const std::int32_t* labels = rows_->labels().data();
  std::vector<double> sums(centers_.rows + 1);
  for (std::size_t row = 0; row < points_.rows(); ++row) ++sums[labels[row]];
  sums.back() = CenterDistances(points_, centers_, team_).inertia(labels, weights_, team_);
  return as_row(std::move(sums));
}

Matrix<double> KMeansChunk::table_of(const std::vector<ListedRow>& listed) const {
  Matrix<double> table(listed.size(), kValues + points_.cols());
  for (std::size_t i = 0; i < listed.size(); ++i) {
    table(i, kKey) = listed[i].key;
    table(i, kRow) = static_cast<double>(first_row_ + listed[i].row);
    table(i, kCluster) = listed[i].cluster;
    table(i, kWeight) = listed[i].weight;
    std::copy_n(listed[i].values.row(0), points_.cols(), table.row(i) + kValues);
  }
  return table;
}

}  // namespace covey
