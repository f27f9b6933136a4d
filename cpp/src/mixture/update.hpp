// The half of an EM round that reads no rows: from a merged summary to the next model.
//
// A pass sums about the previous means and skips negligible terms. Both are guesses about its outcome. Where
// a mean moves very far or a component loses nearly all its weight or variance, the guess costs precision, so
// the pass is repeated with anchors taken from its own result.
#pragma once

#include <functional>
#include <optional>

#include "core/team.hpp"
#include "covey/mixture.hpp"
#include "mixture/summarise.hpp"

namespace covey {

/// Summarises all the rows, wherever they are.
using Pass = std::function<Summary(const Anchors&)>;

struct Moments {
  Anchors anchors;
  Summary summary;
};

/// Runs `pass`, which gives all the rows to one component, until it has their moments about a point near
/// their mean. It starts from `row`, any one of them.
Moments overall_moments(const Pass& pass, Matrix<double> row, simd::Squares squares);

/// Whether a column's mean is more than 128 standard deviations from zero. There, the two steps of
/// scikit-learn's that measure from zero would swamp the data. The moments must have squares.
bool is_far_from_zero(const Moments& moments, std::size_t column);

class Updater {
 public:
  /// For tied covariances, `overall` may hold the full moments of all the rows. The covariance is then what
  /// the means leave unexplained, and passes sum no squares, for as long as that difference is accurate.
  Updater(CovarianceType type, double reg_covar, std::optional<Moments> overall);

  Anchors anchors_at(Matrix<double> origins, std::vector<double> shares) const;

  /// Runs `pass` until its summary is accurate, which nearly always is at once.
  Moments gather(const Pass& pass, Anchors anchors);

  /// The weights, means and covariances, without factors.
  Mixture update(const Moments& moments, Team& team) const;

  /// What keeps a component with no rows from a division by zero.
  static constexpr double kLeastMass = 10 * 0x1p-52;

 private:
  bool improve(Moments& moments);
  void set_discounts(const Moments& moments, const std::vector<double>& pooled);
  std::vector<bool> unpulled_columns(const Moments& moments) const;
  Matrix<double> tied_gaps(const Moments& moments) const;
  void tied_row(const Summary& summary, const Matrix<double>& gaps, std::size_t i, std::size_t from,
                double* row) const;
  void update_tied(const Moments& moments, Mixture& model, Team& team) const;

  CovarianceType type_;
  double reg_covar_;
  std::optional<Moments> overall_;
  std::vector<double> discounts_;  // on the shares of components so narrow that distant rows weigh on them
};

}  // namespace covey
