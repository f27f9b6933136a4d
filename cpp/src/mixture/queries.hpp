#pragma once

#include <cstdint>
#include <vector>

#include "core/team.hpp"
#include "covey/mixture.hpp"

namespace covey {

/// `mixture_labels` for a model that is known to be valid.
std::vector<std::int32_t> most_probable_components(const DataView& points, const Mixture& model, Team& team);

}  // namespace covey
