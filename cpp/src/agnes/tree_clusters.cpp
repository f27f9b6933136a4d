#include "agnes/tree_clusters.hpp"

#include <algorithm>
#include <iterator>
#include <numeric>

namespace covey::hierarchy {
namespace {

constexpr std::size_t kQueriesPerTask = 128;
constexpr std::size_t kPairsPerTask = 2048;
constexpr std::size_t kShrinkToRebuild = 3;

struct Search {
  const ClusterCenters& centers;
  const Id* id_at;
  Id query;
  Neighbor best;

  static double visit(void* context, std::uint32_t position) {
    Search& search = *static_cast<Search*>(context);
    const Id other = search.id_at[position];
    search.best.offer(other, search.centers.cost(search.query, other, search.best.cost));
    return search.centers.reach(search.query, search.best.cost);
  }
};

}  // namespace

TreeClusters::TreeClusters(ClusterCenters& centers, std::unique_ptr<BoxTree> tree, Team& team)
    : centers_(centers), tree_(std::move(tree)), team_(team), live_(size()), position_of_(size()) {
  std::vector<Id> ids(size());
  std::iota(ids.begin(), ids.end(), Id{0});
  adopt(ids);
}

void TreeClusters::adopt(const std::vector<Id>& ids) {
  id_at_.resize(ids.size());
  Buffer<double> leverages;
  leverages.reserve(ids.size() + simd::kFanOut);
  for_each_polling(ids.size(), team_, [&](std::size_t position) {
    const Id id = id_at_[position] = ids[tree_->order()[position]];
    position_of_[id] = static_cast<Id>(position);
    leverages.push_back(centers_.leverage(id));
  });
  tree_->set_leverages(std::move(leverages));
}

void TreeClusters::rebuild() {
  std::vector<Id> ids;
  std::copy_if(id_at_.begin(), id_at_.end(), std::back_inserter(ids), [](Id id) { return id != kNone; });
  const std::size_t dims = centers_.dims();
  Buffer<double> values(ids.size() * dims);
  for_each_polling(ids.size(), team_,
                   [&](std::size_t i) { std::copy_n(centers_.center(ids[i]), dims, &values[i * dims]); });
  tree_.reset();
  tree_ = std::make_unique<BoxTree>(MatrixView<double>{values.data(), ids.size(), dims}, team_);
  adopt(ids);
}

void TreeClusters::find_nearest(Span<Id> queries, Neighbor* nearest) {
  const auto visit_near = simd::kernels<simd::BoxKernels>().visit_near;
  const auto find = [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t i = begin; i < end; ++i) {
      Search search{centers_, id_at_.data(), queries[i], {}};
      if (centers_.is_unwieldy(search.query)) {
        search.best.cost = -kInfinity;
      } else {
        const Id id = search.query;
        visit_near(tree_->view(),
                   {centers_.center(id), centers_.leverage(id), position_of_[id], Search::visit, &search});
      }
      nearest[i] = search.best;
    }
  };
  if (queries.size() == 1) return find(0, 1, 0);
  team_.for_blocks({queries.size(), kQueriesPerTask}, find);
}

void TreeClusters::merge(Span<Merge> pairs) {
  const auto merge_centers = [&](std::size_t begin, std::size_t end, std::size_t) {
    for (std::size_t i = begin; i < end; ++i) {
      const Merge& pair = pairs[i];
      // The union takes the place of its heavier part, from which it moves least.
      if (centers_.weight(pair.a) > centers_.weight(pair.b))
        std::swap(position_of_[pair.a], position_of_[pair.b]);
      id_at_[position_of_[pair.a]] = kNone;
      id_at_[position_of_[pair.b]] = pair.b;
      centers_.merge(pair);
    }
  };
  pairs.size() == 1 ? merge_centers(0, 1, 0) : team_.for_blocks({pairs.size(), kPairsPerTask}, merge_centers);
  live_ -= pairs.size();
  if (live_ > simd::kFanOut && kShrinkToRebuild * live_ < id_at_.size()) return rebuild();
  for_each_polling(pairs.size(), team_, [&](std::size_t i) {
    const Merge& pair = pairs[i];
    tree_->remove(position_of_[pair.a]);
    tree_->move(position_of_[pair.b], centers_.center(pair.b), centers_.leverage(pair.b));
  });
}

}  // namespace covey::hierarchy
