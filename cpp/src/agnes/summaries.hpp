// What is kept of each cluster of points, so that the cost between two needs no matrix.
#pragma once

#include <vector>

#include "agnes/clusters.hpp"
#include "agnes/coordinates.hpp"
#include "agnes/formulas.hpp"
#include "core/buffer.hpp"

namespace covey::hierarchy {

/// Whether the costs of a linkage are the metric's reduced distances, rather than the distances themselves.
/// Averages need the latter, unless the two are in proportion.
inline bool has_reduced_costs(Linkage linkage, const Geometry& geometry) {
  return !is_mean(linkage) || !(geometry.kind() == MetricKind::euclidean || geometry.is_on_globe());
}

/// Whether `ClusterCenters` gives the costs of a linkage, and not just bounds.
inline bool follows_from_centers(Linkage linkage, const Geometry& geometry) {
  return uses_centers(linkage) ||
         (is_mean(linkage) && geometry.norm() == Norm::l2 && has_reduced_costs(linkage, geometry));
}

/// The greatest squared Euclidean length that a vector of this reduced length can have.
double euclidean_reach(const Geometry& geometry, std::size_t dims, double reduced);

/// A centre for each cluster. The cost of two is their squared distance plus both spreads, over both
/// leverages. Ward's linkage has leverages. The mean squared distance, and so the mean cosine distance, has
/// spreads.
class ClusterCenters {
 public:
  ClusterCenters(const Coordinates& points, Linkage linkage, Team& team);
  virtual ~ClusterCenters() = default;

  std::size_t size() const { return records_.size() / stride_; }
  std::size_t dims() const { return dims_; }
  Linkage linkage() const { return linkage_; }
  const double* center(Id id) const { return record(id) + kHeader; }
  /// What rounding took from the centre.
  const double* remainder(Id id) const { return center(id) + dims_; }
  double weight(Id id) const { return record(id)[kWeight]; }
  double leverage(Id id) const { return record(id)[kLeverage]; }
  double spread(Id id) const { return record(id)[kSpread]; }

  /// The cost, or any lower bound of it that is not below `limit`. Threads may ask at once.
  virtual double cost(Id a, Id b, double limit) const;

  /// A cluster that costs less than `cost` to `id` has a squared distance over both leverages below this.
  virtual double reach(Id id, double cost) const { return cost - spread(id); }

  /// Whether a cluster has grown so large that its costs are better left to a matrix.
  virtual bool is_unwieldy(Id) const { return false; }

  /// Threads may merge disjoint pairs at once.
  virtual void merge(const Merge& pair);

 protected:
  double squared(Id a, Id b) const;
  Union union_of(const Merge& pair) const { return {linkage_, weight(pair.a), weight(pair.b), pair.cost}; }

 private:
  // A record goes on with the centre, and then with its remainder. Without those corrections,
  // clusters far from the origin would get heights with few correct digits.
  enum Field : std::size_t { kWeight, kLeverage, kSpread, kHeader = 4 };

  const double* record(Id id) const { return records_.data() + id * stride_; }

  Linkage linkage_;
  bool has_spreads_;
  std::size_t dims_;
  std::size_t stride_;
  Buffer<double> records_;
  double (*corrected_squared_)(const double*, const double*, std::size_t);
};

/// Complete, average and weighted linkage from each cluster's points, pair by pair. Under a norm, the
/// distance between two centres is a lower bound.
class Members : public ClusterCenters {
 public:
  Members(const Coordinates& points, Linkage linkage, Team& team);

  /// Clusters of more points are unwieldy.
  void set_largest(std::size_t points) { largest_ = points; }

  /// The cost between two points at a reduced distance.
  double cost_from(double reduced) const {
    return has_reduced_costs_ ? reduced : points_.geometry.distance_from(reduced);
  }

  /// A cluster's points form a chain from its name, and their shares add up to one.
  Id next(Id point) const { return links_[point].next; }
  double share(Id point) const { return links_[point].share; }

  double cost(Id a, Id b, double limit) const override;
  double reach(Id id, double cost) const override;
  bool is_unwieldy(Id id) const override { return links_[id].count > largest_; }
  void merge(const Merge& pair) override;

 private:
  struct Link {
    double share = 1;
    Id next = kNone;
    Id count = 1;
  };

  const Coordinates& points_;
  Team& team_;
  bool has_reduced_costs_;
  std::size_t largest_ = kNone;
  std::vector<Link> links_;
};

/// Complete linkage in few dimensions. A cluster's own merges make a tree of boxes, down which the farthest
/// pair is found by branch and bound.
class Extents : public ClusterCenters {
 public:
  Extents(const Coordinates& points, Team& team);

  double cost(Id a, Id b, double limit) const override;
  double reach(Id id, double cost) const override;
  void merge(const Merge& pair) override;

 private:
  struct Node {
    Id first;
    Id second;
    double extent;
  };

  // Point p is node p, and the merge in which cluster a loses its name is node `size() + a`.
  const double* low(Id node) const {
    return node < size_ ? points_[node] : &boxes_[2 * dims() * (node - size_)];
  }
  const double* high(Id node) const { return low(node) + (node < size_ ? 0 : dims()); }
  double extent(Id node) const { return node < size_ ? -1 : nodes_[node - size_].extent; }
  double at_most(Id a, Id b) const;

  const Coordinates& points_;
  Team& team_;
  std::size_t size_;
  std::vector<Id> node_of_;
  Buffer<Node> nodes_;
  Buffer<double> boxes_;
};

}  // namespace covey::hierarchy
