#include "agnes/weightless.hpp"

#include <tuple>

#include "agnes/box_tree.hpp"
#include "agnes/summaries.hpp"

namespace covey::hierarchy {
namespace {

void offer_lowest(Neighbor& best, Id id, double cost) {
  if (std::tie(cost, id) < std::tie(best.cost, best.id)) best = {id, cost};
}

void search_tree(Distances& distances, const std::vector<Id>& weighted, std::vector<Merge>& merges,
                 Team& team) {
  Coordinates points(distances, {}, team);
  points.collapse_duplicates(team);
  BoxTree tree(points.view(), team);
  tree.sort(points, team);
  tree.set_leverages(Buffer<double>(points.size(), 0.5));
  struct Search {
    const Coordinates& points;
    double query[simd::kMostBoxCols];
    Neighbor best;
  };
  const auto visit = [](void* context, std::uint32_t position) {
    Search& search = *static_cast<Search*>(context);
    const Coordinates& all = search.points;
    offer_lowest(search.best, all.rows[position],
                 all.geometry.reduced(search.query, all[position], all.dims));
    return euclidean_reach(all.geometry, all.dims, search.best.cost) * (1 + 1e-12);  // so as to see ties
  };
  team.for_blocks({merges.size(), 16}, [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t i = begin; i < end; ++i) {
      Search search{points, {}, {}};
      distances.coordinates()->write_coordinates({merges[i].b, merges[i].b + std::size_t{1}}, search.query);
      simd::kernels<simd::BoxKernels>().visit_near(tree.view(), {search.query, 0.5, kNone, visit, &search});
      merges[i].a = weighted[search.best.id];
    }
  });
}

void search_all_pairs(Distances& distances, const std::vector<char>& has_weight, std::vector<Merge>& merges,
                      Team& team) {
  PerWorker<std::vector<Neighbor>> nearest(team.size(), std::vector<Neighbor>(distances.size()));
  distances.for_each_run([&](std::size_t i, RowRange to, const double* reduced, std::size_t worker) {
    for (std::size_t j = to.begin; j < to.end; ++j) {
      if (has_weight[i] == has_weight[j]) continue;
      const std::size_t weighted = has_weight[i] != 0 ? i : j;
      offer_lowest(nearest[worker][i + j - weighted], static_cast<Id>(weighted), reduced[j - to.begin]);
    }
  });
  for (Merge& merge : merges) {
    Neighbor best;
    for (std::size_t worker = 0; worker < nearest.size(); ++worker) {
      offer_lowest(best, nearest[worker][merge.b].id, nearest[worker][merge.b].cost);
    }
    merge.a = best.id;
  }
}

}  // namespace

std::vector<Merge> attach_weightless(Distances& distances, const std::vector<Id>& weighted, Team& team) {
  distances.pick({});
  std::vector<char> has_weight(distances.size());
  for (const Id row : weighted) has_weight[row] = 1;
  std::vector<Merge> merges;
  for (Id row = 0; row < has_weight.size(); ++row) {
    if (has_weight[row] == 0) merges.push_back({kNone, row, 0});
  }
  if (distances.coordinates() != nullptr && distances.coordinates()->dims() <= simd::kMostBoxCols) {
    distances.pick(weighted);
    search_tree(distances, weighted, merges, team);
    distances.pick({});
  } else {
    search_all_pairs(distances, has_weight, merges, team);
  }
  return merges;
}

}  // namespace covey::hierarchy
