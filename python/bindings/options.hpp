// The conversions that a fit over chunks shares with the fit on one machine.
#pragma once

#include "convert.hpp"

namespace covey::python {

KMeansOptions kmeans_options(const Parameters& parameters, py::handle sample_weight);

/// `previous` is None, or the fit to carry on from, which is read into `warm`.
GaussianMixtureOptions mixture_options(const Parameters& parameters, std::size_t cols,
                                       const py::object& previous, Mixture& warm);

/// From the dictionary that `GaussianMixture._model` makes, which must outlive it.
MixtureView model_view(const py::dict& given);

py::dict fitted_attributes(GaussianMixtureResult&& result);

}  // namespace covey::python
