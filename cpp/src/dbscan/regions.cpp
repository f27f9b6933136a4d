#include "dbscan/regions.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "core/checks.hpp"
#include "dbscan/strategy.hpp"
#include "search/space.hpp"
#include "search/union_find.hpp"

namespace covey::density {
namespace {

constexpr std::size_t kHaloLayers = 2;

// The most that neighbours differ in one coordinate, with room for rounding and for squares that underflow.
double axis_reach(const Space& space, double eps) {
  check_eps(eps);
  require(space.has_coordinates(),
          "Rows can be split into regions only under euclidean, sqeuclidean, manhattan, chebyshev, "
          "minkowski, cosine, haversine or geo.");
  const double reduced = space.reduced_from(eps);
  const double rounding =
      space.kind() == MetricKind::cosine ? 1e-15 * static_cast<double>(space.dims() + 8) : 0;
  const double reach = space.norm() == Norm::l2 ? std::sqrt(reduced + rounding) : reduced;
  return reach * (1 + 1e-9) + (space.has_unit_coordinates() ? 1e-13 : 1e-150);
}

class Cutter {
 public:
  Cutter(const Space& sample, double halo, std::size_t regions, Team& team)
      : coordinates_(sample.rows(), sample.dims()), halo_(halo), cuts_(regions, 2), team_(team) {
    sample.write_coordinates({0, sample.rows()}, coordinates_.values.data());
    std::vector<std::size_t> rows(sample.rows());
    std::iota(rows.begin(), rows.end(), 0);
    divide(std::move(rows), 0, regions);
  }

  Matrix<double> cuts() && { return std::move(cuts_); }

 private:
  struct Cut {
    std::size_t axis = 0;
    double value = std::numeric_limits<double>::infinity();  // leaves every row on the lower side
    double load = std::numeric_limits<double>::infinity();   // the heavier side's rows for each region
  };

  Cut best_on_axis(const std::vector<std::size_t>& rows, std::size_t axis, std::size_t lower_regions,
                   std::size_t regions) const {
    std::vector<double> values(rows.size());
    std::transform(rows.begin(), rows.end(), values.begin(),
                   [&](std::size_t row) { return coordinates_(row, axis); });
    std::sort(values.begin(), values.end());
    const auto below = [&](double value) {
      return static_cast<double>(std::lower_bound(values.begin(), values.end(), value) - values.begin());
    };
    const auto count = static_cast<double>(values.size());
    Cut best;
    for (std::size_t i = 1; i < values.size(); ++i) {
      if (values[i - 1] == values[i]) continue;
      const double value = (values[i - 1] + values[i]) / 2;
      const double lower = below(value + halo_);
      const double upper = count - below(value - halo_);
      if (lower + upper > 1.5 * count) continue;  // The halo would copy most of the rows.
      const double load = std::max(lower / static_cast<double>(lower_regions),
                                   upper / static_cast<double>(regions - lower_regions));
      // The second term prefers, of equally good cuts, the one with the least halo.
      if (load + 1e-3 * (lower + upper) < best.load) best = {axis, value, load + 1e-3 * (lower + upper)};
    }
    return best;
  }

  void divide(std::vector<std::size_t> rows, std::size_t begin, std::size_t end) {
    if (end - begin < 2) return;
    const std::size_t middle = (begin + end) / 2;
    Cut best;
    for (std::size_t axis = 0; axis < coordinates_.cols; ++axis) {
      const Cut cut = best_on_axis(rows, axis, middle - begin, end - begin);
      if (cut.load < best.load) best = cut;
      team_.poll();
    }
    cuts_(middle, 0) = static_cast<double>(best.axis);
    cuts_(middle, 1) = best.value;
    const auto upper = std::partition(
        rows.begin(), rows.end(), [&](std::size_t row) { return coordinates_(row, best.axis) < best.value; });
    divide({rows.begin(), upper}, begin, middle);
    divide({upper, rows.end()}, middle, end);
  }

  Matrix<double> coordinates_;
  double halo_;
  Matrix<double> cuts_;
  Team& team_;
};

struct Copy {
  std::uint32_t row;
  std::int32_t region;
  bool is_own;
  bool is_shared;
};

void send(const double* place, Copy copy, const Matrix<double>& cuts, double halo, std::size_t begin,
          std::size_t end, std::vector<Copy>& copies) {
  while (end - begin > 1) {
    const std::size_t middle = (begin + end) / 2;
    const double beyond = place[static_cast<std::size_t>(cuts(middle, 0))] - cuts(middle, 1);
    const bool is_lower = beyond < 0;
    if (std::abs(beyond) <= halo && std::isfinite(beyond)) {
      copy.is_shared = true;
      send(place, {copy.row, 0, false, true}, cuts, halo, is_lower ? middle : begin, is_lower ? end : middle,
           copies);
    }
    begin = is_lower ? begin : middle;
    end = is_lower ? middle : end;
  }
  copy.region = static_cast<std::int32_t>(begin);
  copies.push_back(copy);
}

std::vector<std::int64_t> sorted_distinct(Span<std::int64_t> given) {
  std::vector<std::int64_t> values(given.begin(), given.end());
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

}  // namespace

Matrix<double> cut_space(const DataView& sample, const Metric& metric, double eps, std::size_t regions,
                         const Execution& execution) {
  Team team(execution);
  const Space space(sample, metric, team);
  return Cutter(space, kHaloLayers * axis_reach(space, eps), regions, team).cuts();
}

Copies route_rows(const DataView& points, const Metric& metric, double eps, const Matrix<double>& cuts,
                  std::size_t layers, const Execution& execution) {
  Team team(execution);
  const Space space(points, metric, team);
  const double halo = layers > 0 ? static_cast<double>(layers) * axis_reach(space, eps) : -1;
  std::vector<Copy> copies;
  copies.reserve(space.rows() + space.rows() / 8);
  const Blocks blocks{space.rows(), 1024};
  std::vector<double> places(blocks.size * space.dims());
  for (std::size_t block = 0; block < blocks.number(); ++block, team.poll()) {
    const RowRange range{blocks.begin(block), blocks.end(block)};
    space.write_coordinates(range, places.data());
    for (std::size_t i = 0; i < range.size(); ++i) {
      const Copy own{static_cast<std::uint32_t>(range.begin + i), 0, true, false};
      send(&places[i * space.dims()], own, cuts, halo, 0, cuts.rows, copies);
    }
  }

  std::vector<std::size_t> next(cuts.rows + 1);
  for (const Copy& copy : copies) ++next[copy.region + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  const std::size_t count = copies.size();
  Copies sorted{std::vector<std::int64_t>(count), std::vector<std::int32_t>(count),
                std::vector<std::uint8_t>(count), std::vector<std::uint8_t>(count)};
  for (const Copy& copy : copies) {
    const std::size_t at = next[copy.region]++;
    sorted.rows[at] = copy.row;
    sorted.regions[at] = copy.region;
    sorted.is_own[at] = copy.is_own ? 1 : 0;
    sorted.is_shared[at] = copy.is_shared ? 1 : 0;
  }
  return sorted;
}

JoinedClusters join_clusters(Span<std::int64_t> cores, Span<std::int64_t> leaders,
                             const Execution& execution) {
  Team team(execution);
  JoinedClusters joined{sorted_distinct(leaders), {}};
  require(joined.leaders.size() <= std::numeric_limits<std::int32_t>::max(),
          "The regions hold more than 2147483647 clusters: raise eps or min_samples.");
  std::vector<std::pair<std::int64_t, std::uint32_t>> members(cores.size());
  for (std::size_t i = 0; i < members.size(); ++i) {
    const auto leader = std::lower_bound(joined.leaders.begin(), joined.leaders.end(), leaders[i]);
    members[i] = {cores[i], static_cast<std::uint32_t>(leader - joined.leaders.begin())};
  }
  std::sort(members.begin(), members.end());
  UnionFind sets(joined.leaders.size(), team);
  for (std::size_t i = 1; i < members.size(); ++i) {
    if (members[i].first == members[i - 1].first) sets.unite(members[i].second, members[i - 1].second);
  }
  joined.labels.resize(joined.leaders.size());
  std::int32_t clusters = 0;
  for (std::uint32_t i = 0; i < joined.labels.size(); ++i) {
    const std::uint32_t root = sets.find(i);  // the lowest member
    joined.labels[i] = root == i ? clusters++ : joined.labels[root];
  }
  return joined;
}

}  // namespace covey::density
