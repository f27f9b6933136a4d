#include "convert.hpp"
#include "core/checks.hpp"
#include "mixture/sample.hpp"
#include "options.hpp"

namespace covey::python {
namespace {

using Shape = std::vector<std::size_t>;

CovarianceType read_covariance_type(const Parameters& parameters) {
  return parameters.choice<CovarianceType>("covariance_type", {{"full", CovarianceType::full},
                                                               {"tied", CovarianceType::tied},
                                                               {"diag", CovarianceType::diag},
                                                               {"spherical", CovarianceType::spherical}});
}

Shape covariance_shape(CovarianceType type, std::size_t components, std::size_t cols) {
  if (type == CovarianceType::full) return {components, cols, cols};
  if (type == CovarianceType::tied) return {cols, cols};
  return type == CovarianceType::diag ? Shape{components, cols} : Shape{components};
}

// A contiguous float64 array of this shape, or None.
Span<double> shaped(const Parameters& parameters, const char* name, const Shape& shape) {
  if (parameters.is_none(name)) return {};
  const auto array = parameters[name].cast<py::array>();
  if (Shape(array.shape(), array.shape() + array.ndim()) != shape) {
    py::list wanted;
    for (const std::size_t length : shape) wanted.append(length);
    refuse("The parameter '", name, "' should have the shape of ", std::string(py::repr(py::tuple(wanted))),
           ", but got ", std::string(py::repr(array.attr("shape"))), ".");
  }
  return weights_view(array);
}

}  // namespace

MixtureView model_view(const py::dict& given) {
  const Parameters fitted(given);
  MixtureView model;
  model.covariance_type = read_covariance_type(fitted);
  model.means = data_view(fitted["means_"]);
  check_matrix(model.means, "means_");
  const std::size_t components = model.means.rows();
  model.weights = shaped(fitted, "weights_", {components});
  model.precisions_cholesky = shaped(fitted, "precisions_cholesky_",
                                     covariance_shape(model.covariance_type, components, model.means.cols()));
  return model;
}

GaussianMixtureOptions mixture_options(const Parameters& parameters, std::size_t cols,
                                       const py::object& previous, Mixture& warm) {
  GaussianMixtureOptions options;
  const std::size_t components = options.n_components = parameters.count("n_components", 1);
  options.covariance_type = read_covariance_type(parameters);
  options.tol = parameters.real("tol");
  options.reg_covar = parameters.real("reg_covar");
  options.max_iter = parameters.count("max_iter");
  options.n_init = parameters.count("n_init", 1);
  options.init =
      parameters.choice<MixtureInit>("init_params", {{"kmeans", MixtureInit::kmeans},
                                                     {"k-means++", MixtureInit::plus_plus},
                                                     {"random", MixtureInit::random},
                                                     {"random_from_data", MixtureInit::random_from_data}});
  options.weights_init = shaped(parameters, "weights_init", {components});
  if (const Span<double> means = shaped(parameters, "means_init", {components, cols}); !means.empty())
    options.means_init = MatrixView<double>{means.data(), components, cols};
  options.precisions_init =
      shaped(parameters, "precisions_init", covariance_shape(options.covariance_type, components, cols));
  options.random_state = parameters.random_state();
  parameters.flag("warm_start");
  options.verbose_interval = parameters.count("verbose_interval", 1);
  if (!previous.is_none()) {
    const MixtureView last = model_view(previous);
    warm.covariance_type = last.covariance_type;
    warm.weights.assign(last.weights.begin(), last.weights.end());
    warm.means = checked_copy(last.means, "means_");
    warm.precisions_cholesky.assign(last.precisions_cholesky.begin(), last.precisions_cholesky.end());
    options.warm_start = &warm;
    options.warm_lower_bound = Parameters(previous).real("lower_bound_");
  }
  return options;
}

py::dict fitted_attributes(GaussianMixtureResult&& result) {
  Mixture& model = result.model;
  const Shape shape = covariance_shape(model.covariance_type, model.means.rows, model.means.cols);
  py::dict fitted;
  fitted["weights_"] = to_numpy(std::move(model.weights));
  fitted["means_"] = to_numpy(std::move(model.means));
  fitted["covariances_"] = to_numpy(std::move(model.covariances), shape);
  fitted["precisions_"] = to_numpy(std::move(result.precisions), shape);
  fitted["precisions_cholesky_"] = to_numpy(std::move(model.precisions_cholesky), shape);
  fitted["labels_"] = to_numpy(std::move(result.labels));
  fitted["lower_bounds_"] = to_numpy(std::move(result.lower_bounds)).attr("tolist")();
  fitted["lower_bound_"] = result.lower_bound;
  fitted["n_iter_"] = result.n_iter;
  fitted["converged_"] = result.converged;
  return fitted;
}

namespace {

// Runs a query that writes `cols` values for each row.
template <class Write>
py::array write_values(const DataView& points, const MixtureView& model, std::size_t cols,
                       py::handle settings, const Write& write) {
  py::array_t<double> values = output_array<double>(points.rows(), cols);
  double* out = values.mutable_data();
  run(settings, [&](const Execution& execution) { write(points, model, out, execution); });
  return values;
}

}  // namespace

void register_mixture(py::module_& module) {
  module.def("gaussian_mixture", [](py::handle x, py::handle sample_weight, const py::dict& given,
                                    const py::object& previous, py::handle settings) {
    const Parameters parameters(given);
    const DataView points = data_view(x);
    Mixture warm;
    GaussianMixtureOptions options = mixture_options(parameters, points.cols(), previous, warm);
    options.sample_weight = weights_view(sample_weight);
    return fitted_attributes(run(
        settings, [&](const Execution& execution) { return gaussian_mixture(points, options, execution); }));
  });

  module.def("mixture_labels", [](py::handle x, const py::dict& fitted, py::handle settings) {
    const DataView points = data_view(x);
    const MixtureView model = model_view(fitted);
    return to_numpy(
        run(settings, [&](const Execution& execution) { return mixture_labels(points, model, execution); }));
  });

  module.def("mixture_probabilities", [](py::handle x, const py::dict& fitted, py::handle settings) {
    const MixtureView model = model_view(fitted);
    return write_values(data_view(x), model, model.means.rows(), settings, mixture_probabilities);
  });

  module.def("mixture_log_densities", [](py::handle x, const py::dict& fitted, py::handle settings) {
    return write_values(data_view(x), model_view(fitted), 1, settings, mixture_log_densities).attr("ravel")();
  });

  module.def("mixture_score",
             [](py::handle x, const py::dict& fitted, py::handle sample_weight, py::handle settings) {
               const DataView points = data_view(x);
               const MixtureView model = model_view(fitted);
               const Span<double> weights = weights_view(sample_weight);
               const MixtureScore score = run(settings, [&](const Execution& execution) {
                 return mixture_score(points, model, weights, execution);
               });
               return py::make_tuple(score.mean_log_likelihood, score.bic, score.aic);
             });

  // The steps of covey/_mixture_sample.py, which checks the shapes.
  module.def("empty_rows", &output_array<double>);
  module.def("normals_from", [](const Contiguous<double>& uniform, Contiguous<double>& out) {
    return normals_from(span(uniform), out.mutable_data());
  });
  module.def("fill_with_normals", [](Contiguous<double>& out, const Contiguous<std::uint32_t>& state,
                                     std::size_t used, py::handle settings) {
    require(span(state).size() == Twister::kWords, "This is not the state of a Mersenne twister.");
    double* values = out.mutable_data();
    Random random(Twister(state.data(), used));
    run(settings, [&, count = span(out).size()](const Execution& execution) {
      Team team(execution);
      fill_with_normals(values, count, random, team);
    });
  });
  module.def("place_rows",
             [](Contiguous<double>& rows, const Contiguous<std::int64_t>& counts,
                const Contiguous<double>& means, const Contiguous<double>& deviations, py::handle settings) {
               double* values = rows.mutable_data();
               const MatrixView<double> centers{means.data(), span(counts).size(),
                                                static_cast<std::size_t>(means.shape(1))};
               run(settings, [&](const Execution& execution) {
                 Team team(execution);
                 place_rows(values, span(counts), centers, deviations.data(), team);
               });
             });
}

}  // namespace covey::python
