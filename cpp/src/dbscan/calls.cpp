#include "dbscan/calls.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/checks.hpp"
#include "core/polling.hpp"
#include "dbscan/passes.hpp"
#include "search/pair_tiles.hpp"
#include "search/row_pairs.hpp"
#include "search/union_find.hpp"

namespace covey::density {
namespace {

constexpr std::size_t kMostPivots = 32;
constexpr std::size_t kBatch = 32;
constexpr std::size_t kMostEdgesPerRow = 128;

// The metric from one space's rows to another's.
class Ruler {
 public:
  Ruler(const Space& from, const Space& to, Team& team) : from_(from), to_(to), team_(team) {}

  double operator()(std::size_t i, std::size_t j) {
    team_.poll();
    pair_.read(from_.points(), i, to_.points(), j);
    return checked_distance(to_.metric().between(pair_.a(), pair_.b(), pair_.size()), i, j);
  }

  /// Capping keeps infinity out of the tree, and brings no two distances further apart.
  double capped(std::size_t i, std::size_t j) { return std::clamp((*this)(i, j), 0.0, kLargestValue); }

 private:
  const Space& from_;
  const Space& to_;
  Team& team_;
  RowPair pair_;
};

}  // namespace

Caller::Caller(const Space& space, double eps, Team& team) : space_(space), eps_(eps) {
  if (!space.metric().obeys_triangle_inequality || space.rows() < 32) return;
  choose_pivots(team);
  reach_ = eps + 1e-6 * (eps + *std::max_element(places_.values.begin(), places_.values.end()));
  tree_.emplace(places_, MetricKind::chebyshev, team.nested(1));
}

// Each is the row that is furthest from those before it.
void Caller::choose_pivots(Team& team) {
  const std::size_t rows = space_.rows();
  places_ = Matrix<double>(rows, std::min({2 + 2 * space_.dims(), kMostPivots, rows / 8}));
  Ruler ruler(space_, space_, team);
  std::vector<double> nearest(rows, kLargestValue);
  for (std::size_t k = 0; k < places_.cols; ++k) {
    const auto pivot =
        static_cast<std::uint32_t>(std::max_element(nearest.begin(), nearest.end()) - nearest.begin());
    pivots_.push_back(pivot);
    for (std::size_t row = 0; row < rows; ++row) {
      places_(row, k) = row == pivot ? 0 : ruler.capped(row, pivot);
      nearest[row] = std::min(nearest[row], places_(row, k));
    }
  }
}

// Calls `body(query, rows)` with the rows that may be its neighbours, in rising order.
void Caller::for_each_query(const Space& queries, Team& team,
                            const std::function<void(std::uint32_t, const Rows&)>& body) const {
  Ruler ruler(queries, space_, team);
  Matrix<double> places(kBatch, pivots_.size());
  Rows rows;
  team.begin_stage("measuring pairs", queries.rows());
  for (std::size_t first = 0; first < queries.rows(); first += kBatch) {
    const std::size_t count = std::min(kBatch, queries.rows() - first);
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t k = 0; k < pivots_.size(); ++k)
        places(i, k) = &queries == &space_ ? places_(first + i, k) : ruler.capped(first + i, pivots_[k]);
    }
    const RowLists lists =
        tree_ ? tree_->within(places.view().slice(0, count), reach_, team.nested(1)) : RowLists{};
    for (std::size_t i = 0; i < count; ++i, team.advance(), team.poll()) {
      if (tree_) {
        rows.assign(lists.rows.data() + lists.starts[i], lists.rows.data() + lists.starts[i + 1]);
      } else {
        rows.resize(space_.rows());
        std::iota(rows.begin(), rows.end(), 0);
      }
      body(static_cast<std::uint32_t>(first + i), rows);
    }
  }
}

Buffer<std::uint32_t> Caller::leaders(const Weights& weights, std::size_t min_samples, Team& team) const {
  const auto rows = static_cast<std::uint32_t>(space_.rows());
  const Quota quota(min_samples);
  std::vector<std::int64_t> missing(rows);
  for (std::uint32_t row = 0; row < rows; ++row) missing[row] = quota.needed() - quota.units(weights[row]);
  const auto is_core = [&](std::uint32_t row) { return missing[row] <= 0 && weights[row] > 0; };
  const auto credit = [&](std::uint32_t row, std::uint32_t other) {
    if (missing[row] > 0) missing[row] -= quota.units(weights[other]);
  };

  UnionFind sets(rows, team);
  std::vector<std::pair<std::uint32_t, std::uint32_t>> edges;  // those met before both ends were cores
  std::uint32_t remembered =
      rows;  // Edges from later rows would outgrow linear memory, and are measured again.
  Ruler ruler(space_, space_, team);
  for_each_query(space_, team, [&](std::uint32_t a, const Rows& others) {
    if (edges.size() > kMostEdgesPerRow * rows) remembered = std::min(remembered, a);
    for (const std::uint32_t b : others) {
      if (b >= a) break;
      if ((is_core(a) && is_core(b) && sets.find(a) == sets.find(b)) || !(ruler(a, b) <= eps_)) continue;
      credit(a, b);
      credit(b, a);
      if (is_core(a) && is_core(b)) {
        sets.unite(a, b);
      } else if (a < remembered) {
        edges.emplace_back(a, b);
      }
    }
  });
  const auto for_each_edge = [&](const auto& matters, const auto& body) {
    for_each_polling(edges.size(), team, [&](std::size_t i) {
      if (matters(edges[i].first, edges[i].second)) body(edges[i].first, edges[i].second);
    });
    if (remembered == rows) return;
    for_each_query(space_, team, [&](std::uint32_t a, const Rows& others) {
      for (std::size_t i = 0; a >= remembered && i < others.size() && others[i] < a; ++i) {
        if (matters(a, others[i]) && ruler(a, others[i]) <= eps_) body(a, others[i]);
      }
    });
  };
  for_each_edge([&](std::uint32_t a,
                    std::uint32_t b) { return is_core(a) && is_core(b) && sets.find(a) != sets.find(b); },
                [&](std::uint32_t a, std::uint32_t b) { sets.unite(a, b); });

  Buffer<std::uint32_t> found(rows);
  for (std::uint32_t row = 0; row < rows; ++row) found[row] = is_core(row) ? sets.find(row) : kNoLeader;
  const auto claims = [&](std::uint32_t core, std::uint32_t other) {
    return is_core(core) && !is_core(other) && (found[core] | kNotCore) < found[other];
  };
  for_each_edge([&](std::uint32_t a, std::uint32_t b) { return claims(a, b) || claims(b, a); },
                [&](std::uint32_t a, std::uint32_t b) {
                  if (is_core(b)) std::swap(a, b);
                  found[b] = found[a] | kNotCore;
                });
  return found;
}

void Caller::lower_to_neighbours(const Space& queries, const std::vector<std::uint32_t>& values,
                                 std::uint32_t* least, Team& team) const {
  Ruler ruler(queries, space_, team);
  for_each_query(queries, team, [&](std::uint32_t query, const Rows& others) {
    for (const std::uint32_t row : others) {
      if (values[row] < least[query] && ruler(query, row) <= eps_) least[query] = values[row];
    }
  });
}

}  // namespace covey::density
