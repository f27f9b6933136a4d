// The clusters' means and variances, for dense coordinates.
#pragma once

#include <functional>

#include "search/space.hpp"
#include "silhouette/clusters.hpp"

namespace covey::silhouette {

/// What rounding took from one coordinate of a centroid, which matters if its cluster is tight and far from
/// zero.
struct Remainder {
  /// For a mean that lies `shift` from a value amid the cluster.
  Remainder(std::size_t of_cluster, std::size_t in_column, double pivot, double shift)
      : cluster(of_cluster), column(in_column), kept(pivot + shift), lost((pivot - kept) + shift) {}

  bool matters_beside(double variance) const { return lost * lost > 0x1p-80 * variance; }
  /// Takes a mean squared distance to the cluster, found by way of the rounded centroid, to the true one.
  double correction(double value) const { return -2 * (value - kept) * lost; }

  std::size_t cluster, column;
  double kept, lost;
};

class Centroids {
 public:
  Centroids(const Space& space, const Clusters& clusters, Team& team);

  /// The mean squared distance from each cluster's rows to its centroid, as rounded.
  const std::vector<double>& variances() const { return variances_; }
  /// Those that matter.
  const std::vector<Remainder>& remainders() const { return remainders_; }

  /// More than rounding has moved any centroid, under any norm.
  double slack() const { return slack_; }

  /// Calls `body(i, reduced)` for each of `count` rows of coordinates in C order, with its reduced distance
  /// to every centroid. `scratch` holds those.
  void measure(const double* rows, std::size_t count, Buffer<double>& scratch, Team& team,
               const std::function<void(std::size_t, double*)>& body) const;

 private:
  const Space& space_;
  Buffer<double> panels_;
  std::vector<double> variances_;
  std::vector<Remainder> remainders_;
  double slack_ = 0;
};

}  // namespace covey::silhouette
