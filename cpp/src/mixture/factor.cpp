// The only file that includes Eigen. Its matrices are in Fortran order, so it sees a factor as Uᵀ: the
// inverse of the covariance's lower Cholesky factor.
#include "mixture/factor.hpp"

#define EIGEN_MPL2_ONLY
#define EIGEN_DONT_PARALLELIZE
#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <limits>

namespace covey {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Patch = Eigen::Ref<MatrixXd>;
using ConstPatch = Eigen::Ref<const MatrixXd>;

Eigen::Map<MatrixXd> square(double* values, std::size_t cols) {
  return {values, static_cast<Index>(cols), static_cast<Index>(cols)};
}

Eigen::Map<const MatrixXd> square(const double* values, std::size_t cols) {
  return {values, static_cast<Index>(cols), static_cast<Index>(cols)};
}

// A squared pivot below this share of its diagonal entry is rounding noise.
double noise_share(std::size_t cols) {
  return static_cast<double>(32 + cols) * std::numeric_limits<double>::epsilon();
}

// Calls `body(first column, width, columns from there on)`.
template <class Body>
void for_panels(Index cols, Team& team, const Body& body) {
  constexpr Index kPanel = 32;
  for (Index at = 0; at < cols; at += kPanel) {
    if (at > 0) team.poll();
    body(at, std::min(kPanel, cols - at), cols - at);
  }
}

// In place, in the lower triangle.
bool cholesky(Patch matrix, Team& team) {
  bool works = true;
  for_panels(matrix.cols(), team, [&](Index at, Index width, Index rest) {
    if (!works) return;
    Patch panel = matrix.block(at, at, rest, width);
    if (at > 0) panel.noalias() -= matrix.block(at, 0, rest, at) * matrix.block(at, 0, width, at).transpose();
    Patch corner = panel.topRows(width);
    const Eigen::LLT<Patch> llt(corner);
    works = llt.info() == Eigen::Success;
    if (works && rest > width) llt.matrixU().solveInPlace<Eigen::OnTheRight>(panel.bottomRows(rest - width));
  });
  return works;
}

void invert_lower(const ConstPatch& lower, Patch inverse, Team& team) {
  inverse.setIdentity();
  for_panels(lower.cols(), team, [&](Index at, Index width, Index rest) {
    lower.bottomRightCorner(rest, rest)
        .triangularView<Eigen::Lower>()
        .solveInPlace(inverse.block(at, at, rest, width));
  });
}

// Writes matrixᵀ × matrix.
void gram(const ConstPatch& matrix, bool is_lower, Patch out, Team& team) {
  for_panels(matrix.cols(), team, [&](Index at, Index width, Index rest) {
    const auto rows = matrix.bottomRows(is_lower ? rest : matrix.rows());
    out.block(at, 0, width, at + width).noalias() =
        rows.middleCols(at, width).transpose() * rows.leftCols(at + width);
  });
  out.triangularView<Eigen::StrictlyUpper>() = out.transpose();
}

}  // namespace

bool factor_covariance(const double* covariance, std::size_t cols, double* factor, Team& team) {
  const auto given = square(covariance, cols);
  MatrixXd lower = given;
  if (!cholesky(lower, team)) return false;
  if (!(lower.diagonal().array().square() > noise_share(cols) * given.diagonal().array()).all()) return false;
  invert_lower(lower, square(factor, cols), team);
  return std::isfinite(square(factor, cols).squaredNorm());  // the precision's trace
}

bool factor_with_jitter(double* covariance, std::size_t cols, double* factor, Team& team) {
  const Eigen::VectorXd variances = square(covariance, cols).diagonal();
  for (double share = noise_share(cols); !factor_covariance(covariance, cols, factor, team); share *= 4) {
    if (share > static_cast<double>(cols)) return false;
    square(covariance, cols).diagonal() = variances * (1 + share);
  }
  return true;
}

bool factor_precision(const double* precision, std::size_t cols, double* factor, Team& team) {
  // With the order of the columns reversed, the usual lower factor is the upper one.
  MatrixXd reversed = square(precision, cols).reverse();
  if (!cholesky(reversed, team)) return false;
  square(factor, cols) = reversed.reverse().transpose().triangularView<Eigen::Lower>();
  return square(factor, cols).allFinite();
}

void precision_of(const double* factor, std::size_t cols, bool is_upper, double* precision, Team& team) {
  gram(square(factor, cols), is_upper, square(precision, cols), team);
}

void covariance_of(const double* factor, std::size_t cols, double* covariance, Team& team) {
  MatrixXd lower(cols, cols);
  invert_lower(square(factor, cols), lower, team);
  lower.transposeInPlace();
  gram(lower, false, square(covariance, cols), team);
}

void colour(const double* factor, std::size_t cols, double* draws) {
  Eigen::Map<Eigen::VectorXd> values(draws, static_cast<Index>(cols));
  square(factor, cols).triangularView<Eigen::Lower>().solveInPlace(values);
}

}  // namespace covey
