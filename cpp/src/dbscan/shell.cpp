#include "dbscan/shell.hpp"

#include <algorithm>
#include <cmath>

namespace covey::density {

Shell Shell::around(const Geometry& geometry, std::size_t dims, double eps) {
  const double error = summing_error<double>(dims);
  const double reduced = geometry.reduced_from(eps);
  if (!geometry.has_norm()) return {Norm::lp, eps, eps};  // The kernels are the reference.
  if (geometry.norm() == Norm::lp) {
    if (dims > 4) return Shell{Norm::lp, eps, eps}.widened(error * std::max(16.0, 16 / geometry.p()), 1e-150);
    // In few columns, the nearest of the powers 1, 2 and infinity gives lengths within a factor of the true
    // ones.
    const double inverse = 1 / geometry.p();
    const Norm norm = inverse > 0.75 ? Norm::l1 : inverse > 0.25 ? Norm::l2 : Norm::linf;
    const double nearest = norm == Norm::l1 ? 1 : norm == Norm::l2 ? 0.5 : 0;
    const double other = eps * std::pow(static_cast<double>(dims), nearest - inverse);
    const Shell shell{norm, std::min(eps, other), std::max(eps, other)};
    return std::isinf(eps) ? Shell{norm, eps, eps}
                           : shell.widened(error * std::max(4.0, 4 * inverse), 1e-150);
  }
  if (geometry.norm() != Norm::l2) return Shell{geometry.norm(), eps, eps}.widened(error, 0);
  // What the reference can lose from a squared distance: by underflow, or as one minus a cosine cancels.
  const double lost = geometry.kind() == MetricKind::cosine ? 4 * error : 1e-300;
  const Shell shell{Norm::l2, reduced > lost ? std::sqrt(reduced - lost) : -1, std::sqrt(reduced + lost)};
  return shell.widened(error, geometry.has_unit_coordinates() ? 8 * error : 0);
}

Shell Shell::widened(double share, double amount) const {
  return {norm, inner > amount ? (inner - amount) * std::max(0.0, 1 - share) : -1,
          (outer + amount) * (1 + share)};
}

}  // namespace covey::density
