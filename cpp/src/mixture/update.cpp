#include "mixture/update.hpp"

#include <algorithm>
#include <utility>

#include "core/polling.hpp"
#include "mixture/model.hpp"

namespace covey {
namespace {

// A variance may lose this factor of its precision to cancellation, and a mass to the terms that were
// skipped.
constexpr double kMostLoss = 0x1p14;
// How much less than the data's a component's variance may be before it has to skip fewer rows.
constexpr double kUsualContrast = 0x1p10;
constexpr std::size_t kMostPasses = 6;

// scikit-learn adds kLeastMass to every divisor, which draws a starved component to zero. Above this mass the
// effect is rounding noise, but noise that grows with the data's offset, so it is left out.
constexpr double kStarvedMass = 1e-4;

double shift_of(const Summary& summary, std::size_t c, std::size_t j) {
  return summary.mass(c) > 0 ? summary.first(c)[j] / summary.mass(c) : 0;
}

double divisor_of(double mass) { return mass < kStarvedMass ? mass + Updater::kLeastMass : mass; }

struct Spread {
  double mean, variance;
};

// Of all the rows. The moments must have squares.
Spread spread_of(const Moments& moments, std::size_t column) {
  const auto& [anchors, summary] = moments;
  const double total = summary.total_mass();
  double mean = 0;
  for (std::size_t c = 0; c < anchors.origins.rows; ++c)
    mean += (summary.mass(c) * anchors.origins(c, column) + summary.first(c)[column]) / total;
  double scatter = 0;
  for (std::size_t c = 0; c < anchors.origins.rows; ++c) {
    const double gap = anchors.origins(c, column) - mean;
    scatter +=
        summary.second(c, column, column) + (2 * summary.first(c)[column] + summary.mass(c) * gap) * gap;
  }
  return {mean, scatter / total};
}

double variance_of(const Summary& summary, std::size_t c, std::size_t j) {
  const double shift = shift_of(summary, c, j);
  return std::max(summary.second(c, j, j) / summary.mass(c) - shift * shift, 0.0);
}

}  // namespace

Moments overall_moments(const Pass& pass, Matrix<double> row, simd::Squares squares) {
  Updater updater(CovarianceType::full, 0, std::nullopt);
  return updater.gather(pass, {squares, std::move(row), {0.0}});
}

bool is_far_from_zero(const Moments& moments, std::size_t column) {
  const auto [mean, variance] = spread_of(moments, column);
  return mean * mean > kMostLoss * variance;
}

Updater::Updater(CovarianceType type, double reg_covar, std::optional<Moments> overall)
    : type_(type), reg_covar_(reg_covar), overall_(std::move(overall)) {}

Anchors Updater::anchors_at(Matrix<double> origins, std::vector<double> shares) const {
  const simd::Squares squares = overall_                                    ? simd::Squares::none
                                : CovarianceShape(type_, 1, 1).has_matrices ? simd::Squares::full
                                                                            : simd::Squares::diagonal;
  for (std::size_t c = 0; c < discounts_.size(); ++c) shares[c] *= discounts_[c];
  return {squares, std::move(origins), std::move(shares)};
}

Moments Updater::gather(const Pass& pass, Anchors anchors) {
  Moments moments{std::move(anchors), {}};
  for (std::size_t passes = 1;; ++passes) {
    moments.summary = pass(moments.anchors);
    if (passes == kMostPasses || !improve(moments)) return moments;
  }
}

// The rows that a component skips would have added to its variance at most 2⁻⁵² of the data's mean square
// about it. `pooled` holds the variances that tied components share.
void Updater::set_discounts(const Moments& moments, const std::vector<double>& pooled) {
  const auto& [anchors, summary] = moments;
  discounts_.assign(anchors.origins.rows, 1);
  if (overall_) return;  // Nothing is skipped of those squares.
  for (std::size_t j = 0; j < anchors.origins.cols; ++j) {
    const Spread all = spread_of(moments, j);
    for (std::size_t c = 0; c < discounts_.size(); ++c) {
      if (!(summary.mass(c) > 0)) continue;
      const double gap = anchors.origins(c, j) + shift_of(summary, c, j) - all.mean;
      const double mean_square = all.variance + gap * gap;
      const double usual =
          kUsualContrast * ((pooled.empty() ? variance_of(summary, c, j) : pooled[j]) + reg_covar_);
      if (usual < discounts_[c] * mean_square) discounts_[c] = usual / mean_square;
    }
  }
}

// Moves the anchors that have cost the summary too much precision, and returns whether there were any.
bool Updater::improve(Moments& moments) {
  auto& [anchors, summary] = moments;
  const std::size_t cols = anchors.origins.cols;
  const double total = summary.total_mass();
  bool changed = false;
  std::vector<double> pooled(type_ == CovarianceType::tied ? cols : 0);
  const Matrix<double> gaps = pooled.empty() ? Matrix<double>() : tied_gaps(moments);
  bool cancels = false;
  for (std::size_t j = 0; j < pooled.size(); ++j) {
    tied_row(summary, gaps, j, j, pooled.data());
    cancels |= overall_ && overall_->summary.second(0, j, j) > kMostLoss * (pooled[j] + reg_covar_) * total;
  }
  set_discounts(moments, pooled);
  for (std::size_t c = 0; c < anchors.origins.rows; ++c) {
    const double share = (summary.mass(c) + kLeastMass) / total * discounts_[c];
    if (share * kMostLoss < anchors.shares[c]) changed = true;
    anchors.shares[c] = std::min(anchors.shares[c], share);
  }
  Matrix<double> means = anchors.origins;
  for (std::size_t c = 0; c < means.rows; ++c) {
    for (std::size_t j = 0; j < cols && summary.mass(c) > 0; ++j) {
      const double shift = shift_of(summary, c, j);
      means(c, j) += shift;
      // A starved component's moments count for only a part of its parameters.
      const double counts = summary.mass(c) / divisor_of(summary.mass(c));
      const double variance = pooled.empty() ? variance_of(summary, c, j) : pooled[j];
      changed |= means(c, j) != anchors.origins(c, j) &&
                 counts * shift * shift > kMostLoss * (counts * variance + reg_covar_);
    }
  }
  if (cancels) {
    overall_.reset();
    anchors.squares = simd::Squares::full;
  }
  if (changed || cancels) anchors.origins = std::move(means);
  return changed || cancels;
}

// The components' scatters add up to the summed squares, less each one's mass times the square of its gap.
Matrix<double> Updater::tied_gaps(const Moments& moments) const {
  Matrix<double> gaps = moments.anchors.origins;
  for (std::size_t c = 0; c < gaps.rows; ++c) {
    for (std::size_t j = 0; j < gaps.cols; ++j) {
      gaps(c, j) =
          (overall_ ? gaps(c, j) - overall_->anchors.origins(0, j) : 0) + shift_of(moments.summary, c, j);
    }
  }
  return gaps;
}

// Writes columns `from` to `i` of row `i` of the tied covariance, without `reg_covar`.
void Updater::tied_row(const Summary& summary, const Matrix<double>& gaps, std::size_t i, std::size_t from,
                       double* row) const {
  for (std::size_t j = from; j <= i; ++j) row[j] = overall_ ? overall_->summary.second(0, i, j) : 0;
  for (std::size_t c = 0; c < gaps.rows; ++c) {
    const double pull = summary.mass(c) * gaps(c, i);
    for (std::size_t j = from; j <= i; ++j)
      row[j] += (overall_ ? 0 : summary.second(c, i, j)) - pull * gaps(c, j);
  }
  const double total = summary.total_mass();
  for (std::size_t j = from; j <= i; ++j) row[j] /= total;
  row[i] = std::max(row[i], 0.0);
}

// The columns in which a starved component that still has rows stays with them.
std::vector<bool> Updater::unpulled_columns(const Moments& moments) const {
  const Matrix<double>& origins = moments.anchors.origins;
  bool any_starved = false;
  for (std::size_t c = 0; c < origins.rows; ++c) any_starved |= moments.summary.mass(c) < kStarvedMass;
  std::vector<bool> unpulled(origins.cols);
  for (std::size_t j = 0; any_starved && j < origins.cols; ++j)
    unpulled[j] = is_far_from_zero(overall_ ? *overall_ : moments, j);
  return unpulled;
}

Mixture Updater::update(const Moments& moments, Team& team) const {
  const Summary& summary = moments.summary;
  Mixture model{type_, std::vector<double>(moments.anchors.origins.rows), moments.anchors.origins, {}, {}};
  const CovarianceShape shape(model);
  const std::size_t cols = shape.cols;
  const double total = summary.total_mass();
  model.covariances = result_vector<double>(shape.values(), team);
  const std::vector<bool> unpulled = unpulled_columns(moments);
  const Blocks tasks{model.means.rows, rows_per_task(4 * summary.layout.size)};
  team.for_blocks(tasks, [&](std::size_t begin, std::size_t end, std::size_t) {
    std::vector<double> shifts(cols);
    std::vector<double> pulls(cols);  // towards zero, for a starved component
    for (std::size_t c = begin; c < end; ++c) {
      const double mass = summary.mass(c);
      const double divisor = divisor_of(mass);
      model.weights[c] = divisor / total;
      for (std::size_t j = 0; j < cols; ++j) {
        shifts[j] = shift_of(summary, c, j);
        const double mean = model.means(c, j) + shifts[j];
        model.means(c, j) = unpulled[j] && mass > kLeastMass ? mean : mean * (mass / divisor);
        pulls[j] = mean - model.means(c, j);
      }
      if (type_ == CovarianceType::tied) continue;
      const auto entry = [&](std::size_t i, std::size_t j) {
        const double scatter = summary.second(c, i, j) - summary.first(c)[i] * shifts[j];
        // For diag and spherical, scikit-learn's mean square less squared mean counts the pull differently.
        const double pull = shape.has_matrices ? mass * pulls[i] : divisor * model.means(c, i);
        return (scatter + pull * pulls[j]) / divisor;
      };
      double* covariance = &model.covariances[c * shape.size];
      for (std::size_t i = 0; i < cols; ++i) {
        const double variance = std::max(entry(i, i), 0.0) + reg_covar_;
        if (type_ == CovarianceType::spherical) *covariance += variance / static_cast<double>(cols);
        if (type_ == CovarianceType::diag) covariance[i] = variance;
        if (type_ != CovarianceType::full) continue;
        covariance[i * cols + i] = variance;
        for (std::size_t j = 0; j < i; ++j) covariance[i * cols + j] = covariance[j * cols + i] = entry(i, j);
      }
    }
  });
  if (type_ == CovarianceType::tied) update_tied(moments, model, team);
  return model;
}

void Updater::update_tied(const Moments& moments, Mixture& model, Team& team) const {
  const Matrix<double> gaps = tied_gaps(moments);
  const std::size_t cols = gaps.cols;
  team.for_blocks({cols, rows_per_task(gaps.values.size())},
                  [&](std::size_t begin, std::size_t end, std::size_t) {
                    for (std::size_t i = begin; i < end; ++i) {
                      double* row = &model.covariances[i * cols];
                      tied_row(moments.summary, gaps, i, 0, row);
                      for (std::size_t j = 0; j < i; ++j) model.covariances[j * cols + i] = row[j];
                      row[i] += reg_covar_;
                    }
                  });
}

}  // namespace covey
