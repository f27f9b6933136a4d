// Where the prototypes start.
#pragma once

#include "core/random.hpp"
#include "core/team.hpp"
#include "covey/lvq.hpp"
#include "lvq/examples.hpp"

namespace covey {

/// Readies a model, which may be empty, to learn from `examples`: checks it, adds the prototypes that their
/// classes lack, and widens its bounds.
void prepare_model(LvqModel& model, const Examples& examples, const LvqOptions& options, Random& random,
                   Team& team);

/// Checks that there is a class for each prototype, and returns the number of classes.
std::size_t check_prototype_labels(Span<std::int32_t> labels, const DataView& prototypes);

}  // namespace covey
