#include "agnes/summaries.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "simd/linkage_kernels.hpp"

namespace covey::hierarchy {
namespace {

constexpr std::size_t kPollEvery = 1 << 14;

}  // namespace

double euclidean_reach(const Geometry& geometry, std::size_t dims, double reduced) {
  if (geometry.norm() == Norm::l2) return reduced;
  const bool is_shorter = geometry.norm() == Norm::linf || (geometry.norm() == Norm::lp && geometry.p() > 2);
  // The floor is for lengths whose squares underflow.
  const double floor = reduced > 0 ? std::numeric_limits<double>::min() : 0;
  return reduced * reduced * static_cast<double>(is_shorter ? dims : 1) + floor;
}

ClusterCenters::ClusterCenters(const Coordinates& points, Linkage linkage, Team& team)
    : linkage_(linkage),
      has_spreads_(is_mean(linkage) && follows_from_centers(linkage, points.geometry)),
      dims_(points.dims),
      stride_(kHeader + 2 * dims_),
      records_(points.size() * stride_),
      corrected_squared_(simd::kernels<simd::LinkageKernels>().corrected_squared) {
  team.for_blocks({points.size(), rows_per_task(4 * stride_)},
                  [&](std::size_t begin, std::size_t end, std::size_t) {
                    std::fill(records_.data() + begin * stride_, records_.data() + end * stride_, 0.0);
                    for (std::size_t i = begin; i < end; ++i) {
                      double* own = records_.data() + i * stride_;
                      own[kWeight] = points.weight(i);
                      own[kLeverage] = leverage_of(linkage, own[kWeight]);
                      for (std::size_t j = 0; j < dims_; ++j) own[kHeader + j] = points[i][j];
                    }
                  });
}

double ClusterCenters::squared(Id a, Id b) const {
  const double* x = center(a);
  const double* y = center(b);
  if (dims_ >= 8) return corrected_squared_(x, y, dims_);
  return reduced_length(Norm::l2, 2, dims_,
                        [&](std::size_t j) { return (x[j] - y[j]) + (x[dims_ + j] - y[dims_ + j]); });
}

double ClusterCenters::cost(Id a, Id b, double) const {
  return (squared(a, b) + (spread(a) + spread(b))) / (leverage(a) + leverage(b));
}

void ClusterCenters::merge(const Merge& pair) {
  const Union both = union_of(pair);
  double* out = records_.data() + pair.b * stride_;
  if (has_spreads_) {
    out[kSpread] = both.share_a * spread(pair.a) + both.share_b * spread(pair.b) +
                   both.share_a * both.share_b * squared(pair.a, pair.b);
  }
  // The shorter step rounds less.
  const double* from = center(both.share_a > 0.5 ? pair.a : pair.b);
  const double* to = center(both.share_a > 0.5 ? pair.b : pair.a);
  const double share = std::min(both.share_a, both.share_b);
  for (std::size_t j = 0; j < dims_; ++j) {
    const double start = from[j];
    const double step = from[dims_ + j] + share * ((to[j] - start) + (to[dims_ + j] - from[dims_ + j]));
    const double sum = start + step;
    const double taken = sum - start;
    out[kHeader + j] = sum;
    out[kHeader + dims_ + j] = (start - (sum - taken)) + (step - taken);  // Knuth's two-sum
  }
  out[kWeight] = both.weight;
  out[kLeverage] = leverage_of(linkage_, both.weight);
}

Members::Members(const Coordinates& points, Linkage linkage, Team& team)
    : ClusterCenters(points, linkage, team),
      points_(points),
      team_(team),
      has_reduced_costs_(has_reduced_costs(linkage, points.geometry)),
      links_(points.size()) {}

double Members::cost(Id a, Id b, double limit) const {
  if (std::size_t{links_[a].count} * links_[b].count >= kPollEvery) team_.poll();
  const bool is_euclidean = points_.geometry.kind() == MetricKind::euclidean;
  double total = 0;
  for (Id i = a; i != kNone && total < limit; i = next(i)) {
    double part = 0;
    for (Id j = b; j != kNone; j = next(j)) {
      const double reduced = points_.reduced(i, j);
      if (linkage() == Linkage::complete) {
        total = std::max(total, reduced);
      } else {
        part += share(j) * (is_euclidean ? std::sqrt(reduced) : cost_from(reduced));
      }
    }
    total += share(i) * part;
  }
  return total;
}

double Members::reach(Id, double cost) const {
  return euclidean_reach(points_.geometry, dims(),
                         has_reduced_costs_ ? cost : points_.geometry.reduced_from(cost));
}

void Members::merge(const Merge& pair) {
  const Union both = union_of(pair);
  Id last = pair.b;
  for (Id i = pair.b; i != kNone; last = std::exchange(i, next(i))) links_[i].share *= both.share_b;
  for (Id i = pair.a; i != kNone; i = next(i)) links_[i].share *= both.share_a;
  links_[last].next = pair.a;
  links_[pair.b].count += links_[pair.a].count;
  ClusterCenters::merge(pair);
}

Extents::Extents(const Coordinates& points, Team& team)
    : ClusterCenters(points, Linkage::complete, team),
      points_(points),
      team_(team),
      size_(points.size()),
      node_of_(size_),
      nodes_(size_),
      boxes_(2 * dims() * size_) {
  std::iota(node_of_.begin(), node_of_.end(), Id{0});
}

double Extents::at_most(Id a, Id b) const {
  return reduced_length(points_.geometry.norm(), points_.geometry.p(), dims(),
                        [low_a = low(a), high_a = high(a), low_b = low(b), high_b = high(b)](std::size_t j) {
                          return std::max(high_a[j] - low_b[j], high_b[j] - low_a[j]);
                        });
}

double Extents::cost(Id a, Id b, double limit) const {
  struct Pair {
    Id a;
    Id b;
    double most;
  };
  Pair pair{node_of_[a], node_of_[b], at_most(node_of_[a], node_of_[b])};
  if (pair.a < size_ && pair.b < size_) return pair.most;
  // Boxes are tight, so some pair is as far apart in one column as the boxes allow.
  double farthest = reduced_length(Norm::linf, 0, dims(), [&](std::size_t j) {
    return std::max(high(pair.a)[j] - low(pair.b)[j], high(pair.b)[j] - low(pair.a)[j]);
  });
  if (points_.geometry.norm() == Norm::l2) farthest *= farthest;
  if (farthest >= limit) return farthest;

  thread_local std::vector<Pair> kept;
  std::vector<Pair>& pending = kept;
  pending.clear();
  for (std::size_t steps = 1;; ++steps) {
    if (steps % kPollEvery == 0) team_.poll();
    if (pair.a < size_ && pair.b < size_) farthest = std::max(farthest, pair.most);
    if (pair.most <= farthest) {
      if (pending.empty() || farthest >= limit) return farthest;
      pair = pending.back();
      pending.pop_back();
      continue;
    }
    if (extent(pair.a) < extent(pair.b)) std::swap(pair.a, pair.b);
    const Node& parts = nodes_[pair.a - size_];
    Pair other{parts.second, pair.b, at_most(parts.second, pair.b)};
    pair = {parts.first, pair.b, at_most(parts.first, pair.b)};
    if (pair.most < other.most) std::swap(pair, other);
    if (other.most > farthest) pending.push_back(other);
  }
}

double Extents::reach(Id, double cost) const { return euclidean_reach(points_.geometry, dims(), cost); }

void Extents::merge(const Merge& pair) {
  const Id first = node_of_[pair.a];
  const Id second = node_of_[pair.b];
  double* box = &boxes_[2 * dims() * pair.a];
  for (std::size_t j = 0; j < dims(); ++j) {
    box[j] = std::min(low(first)[j], low(second)[j]);
    box[dims() + j] = std::max(high(first)[j], high(second)[j]);
  }
  nodes_[pair.a] = {first, second, pair.cost};
  node_of_[pair.b] = static_cast<Id>(size_ + pair.a);
  ClusterCenters::merge(pair);
}

}  // namespace covey::hierarchy
