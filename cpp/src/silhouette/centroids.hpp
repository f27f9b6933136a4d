// The clusters' means and variances, for dense coordinates.
#pragma once

#include <functional>

#include "search/space.hpp"
#include "silhouette/clusters.hpp"

namespace covey::silhouette {

/// They are held relative to a point amid the data, so an offset that the rows share costs no digits.
class Centroids {
 public:
  /// One for each worker.
  struct Scratch {
    Buffer<double> rows, reduced;
  };

  Centroids(const Space& space, const Clusters& clusters, Team& team);

  /// The mean squared distance from each cluster's rows to its centroid.
  const std::vector<double>& variances() const { return variances_; }

  /// More than rounding has moved any centroid, under any norm.
  double slack() const { return slack_; }

  /// Calls `body(i, reduced)` for each of `count` rows of coordinates in C order, with its reduced distance
  /// to every centroid.
  void measure(const double* rows, std::size_t count, Scratch& scratch, Team& team,
               const std::function<void(std::size_t, const double*)>& body) const;

 private:
  const Space& space_;
  std::vector<double> origin_;
  Buffer<double> panels_;
  std::vector<double> variances_;
  double slack_ = 0;
};

}  // namespace covey::silhouette
