#pragma once

#include <cstdint>
#include <vector>

#include "core/team.hpp"
#include "covey/mixture.hpp"

namespace covey {

/// `mixture_labels` for a model that is known to be valid.
std::vector<std::int32_t> most_probable_components(const DataView& points, const MixtureView& model,
                                                   Team& team);

/// From the weighted sum of some rows' log densities, and their total weight.
MixtureScore score_from(const MixtureView& model, double log_likelihood, double weight);

}  // namespace covey
