// Chooses a method from the form of the input. Dense points go on to point_strategies.cpp.
#include "agnes/strategies.hpp"

#include <algorithm>
#include <cmath>

#include "agnes/cost_matrix.hpp"
#include "agnes/matrix_clusters.hpp"
#include "agnes/span_by_insertion.hpp"
#include "core/sort.hpp"
#include "search/row_pairs.hpp"

namespace covey::hierarchy {
namespace {

// Up to this many clusters a matrix stays in the cache, where reading its columns is cheap.
constexpr std::size_t kMostInCache = 1100;
// The same for Prim's algorithm on given distances, which only reads them.
constexpr std::size_t kMostReadInPlace = 1700;

std::vector<Merge> merge_rows(Distances& distances, std::vector<double> weights, const AgnesOptions& options,
                              Team& team) {
  if (options.linkage == Linkage::single) {
    const std::vector<const double*> rows = distances.rows_in_place();
    if (options.strategy == AgnesStrategy::matrix ||
        distances.size() > (rows.empty() ? kMostForPrim : kMostReadInPlace))
      return span_by_insertion(distances, team);
    if (!rows.empty()) return span_by_prim(rows.data(), rows.size(), team);
  }
  return merge_in_matrix(row_costs(distances, options.linkage, team), std::move(weights), options.linkage,
                         options.strategy, team);
}

// Puts the merges of equal rows before those of the distinct ones, whose numbers `rows` holds.
std::vector<Merge> after_duplicates(const Duplicates& duplicates, std::vector<Merge> merges, const Id* rows,
                                    Team& team) {
  team.for_blocks({merges.size(), rows_per_task(8)}, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t i = begin; i < end; ++i)
      merges[i] = {rows[merges[i].a], rows[merges[i].b], merges[i].cost};
  });
  merges.insert(merges.begin(), duplicates.copies.size(), {});
  std::transform(duplicates.copies.begin(), duplicates.copies.end(), merges.begin(),
                 [](Duplicates::Copy copy) { return Merge{copy.first, copy.row, 0}; });
  return merges;
}

std::vector<Merge> merge_dense_rows(const Distances& distances, std::vector<double> weights,
                                    const AgnesOptions& options, Team& team) {
  Coordinates points(distances, std::move(weights), team);
  Duplicates duplicates;
  if (points.size() > kFewRows || options.strategy != AgnesStrategy::automatic)
    duplicates = points.collapse_duplicates(team);
  if (points.size() == 1) return after_duplicates(duplicates, {}, nullptr, team);
  std::vector<Merge> merges = merge_points(points, options.linkage, options.strategy, team);
  return after_duplicates(duplicates, std::move(merges), points.rows.data(), team);
}

std::vector<Merge> merge_sparse_rows(Distances& distances, std::vector<double> weights,
                                     const AgnesOptions& options, Team& team) {
  const DataView& rows = *distances.sparse_rows();
  Buffer<Id> hashes(distances.size());
  team.for_blocks({hashes.size(), 1024}, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t i = begin; i < end; ++i) {
      RowHash hash;
      for_each_value(rows, distances.source_of(i), [&](std::size_t column, double value) {
        if (value != 0) hash.add(column, value);
      });
      hashes[i] = hash.value();
    }
  });
  RowPair pair;
  const auto are_equal = [&](Id a, Id b) {
    pair.read(rows, distances.source_of(a), rows, distances.source_of(b));
    return std::equal(pair.a(), pair.a() + pair.size(), pair.b());
  };
  const Duplicates found = duplicates_among(hashes, are_equal, weights, team);
  if (found.copies.empty()) return merge_rows(distances, std::move(weights), options, team);
  if (found.firsts.size() == 1) return after_duplicates(found, {}, nullptr, team);

  std::vector<double> values;
  std::vector<std::int64_t> columns;
  std::vector<std::int64_t> starts{0};
  for_each_polling(found.firsts.size(), team, [&](std::size_t i) {
    for_each_value(rows, distances.source_of(found.firsts[i]), [&](std::size_t column, double value) {
      columns.push_back(static_cast<std::int64_t>(column));
      values.push_back(value);
    });
    starts.push_back(static_cast<std::int64_t>(values.size()));
  });
  Distances distinct(CsrView<double, std::int64_t>{values.data(), columns.data(), starts.data(),
                                                   found.firsts.size(), rows.cols()},
                     options.metric, team);
  return after_duplicates(found, merge_rows(distinct, std::move(weights), options, team), found.firsts.data(),
                          team);
}

}  // namespace

void sort_by_cost(std::vector<Merge>& merges, Team& team) {
  sort_by(merges, [](const Merge& merge) { return merge.cost; }, team);
}

std::vector<Merge> merge_in_matrix(Triangle costs, std::vector<double> weights, Linkage linkage,
                                   AgnesStrategy strategy, Team& team) {
  if (linkage == Linkage::single) return span_by_prim(costs.rows(), costs.size(), team);
  if (linkage == Linkage::ward && !weights.empty()) apply_ward_weights(costs, weights, team);
  if (!is_reducible(linkage) || (strategy != AgnesStrategy::matrix && costs.size() <= kMostInCache))
    return merge_greedily(costs, weights, linkage, team);
  weights.resize(costs.size(), 1);
  MatrixClusters clusters(std::move(costs), std::move(weights), linkage, team);
  std::vector<Merge> merges;
  merge_reciprocal_pairs(clusters, 1, merges, team);
  return merges;
}

void convert_to_heights(std::vector<Merge>& merges, Linkage linkage, const Geometry& geometry, Team& team) {
  if (!has_reduced_costs(linkage, geometry)) return;
  team.for_blocks({merges.size(), rows_per_task(8)}, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t i = begin; i < end; ++i) {
      double& cost = merges[i].cost;
      cost = uses_centers(linkage) ? std::sqrt(std::max(cost, 0.0)) : geometry.distance_from(cost);
    }
  });
}

std::vector<Merge> merge_freely(Distances& distances, std::vector<double> weights,
                                const AgnesOptions& options, Team& team) {
  const Linkage linkage = options.linkage;
  std::vector<Merge> merges =
      distances.coordinates() != nullptr   ? merge_dense_rows(distances, std::move(weights), options, team)
      : distances.sparse_rows() != nullptr ? merge_sparse_rows(distances, std::move(weights), options, team)
                                           : merge_rows(distances, std::move(weights), options, team);
  if (is_reducible(linkage)) sort_by_cost(merges, team);
  convert_to_heights(merges, linkage, distances.geometry(), team);
  return merges;
}

}  // namespace covey::hierarchy
