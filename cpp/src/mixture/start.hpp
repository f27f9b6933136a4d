// Where a run of EM starts: scikit-learn's four ways, with its random draws.
#pragma once

#include "core/random.hpp"
#include "core/team.hpp"
#include "core/weights.hpp"
#include "covey/mixture.hpp"
#include "mixture/summarise.hpp"
#include "mixture/update.hpp"

namespace covey {

/// What the runs of one fit share.
struct MixtureJob {
  const DataView& points;
  const GaussianMixtureOptions& options;
  const Weights& weights;
  Summariser& summariser;
  Team& team;
};

/// With each row wholly in the component that its label names.
Summary summarise_clusters(Summariser& summariser, Span<std::int32_t> labels, const Anchors& anchors);

/// The model of the clusters about `centers`, which `pass` summarises, without factors.
Mixture from_clusters(const Pass& pass, Matrix<double> centers, Updater& updater, Team& team);

/// The moments of all the job's rows.
Moments overall_moments(const MixtureJob& job, simd::Squares squares);

/// The weights, means and covariances that `options.init` gives, without factors.
Mixture draw_start(const MixtureJob& job, Updater& updater, Random& random);

}  // namespace covey
