#include "convert.hpp"
#include "core/checks.hpp"

namespace covey::python {
namespace {

// `init` is a name, a float array, or a function of no arguments that returns such an array.
void read_init(const Parameters& parameters, KMeansOptions& options) {
  const py::object init = parameters["init"];
  if (py::isinstance<py::array>(init)) {
    options.initial_centers = data_view(init);
    require(options.initial_centers.rows() > 0, "init has no rows.");
  } else if (PyCallable_Check(init.ptr()) != 0) {
    options.make_initial_centers = [make = py::handle(init)] {
      Matrix<double> centers;
      with_gil([&] { centers = checked_copy(data_view(make()), "init"); });
      return centers;
    };
  } else {
    options.init = parameters.choice<KMeansInit>(
        "init", {{"k-means++", KMeansInit::plus_plus}, {"random", KMeansInit::random}});
  }
}

}  // namespace

void register_kmeans(py::module_& module) {
  module.def(
      "kmeans", [](py::handle x, py::handle sample_weight, const py::dict& given, py::handle settings) {
        const Parameters parameters(given);
        const DataView points = data_view(x);
        KMeansOptions options;
        options.n_clusters = parameters.count("n_clusters");
        read_init(parameters, options);
        options.n_init = parameters.is("n_init", "auto") ? 0 : parameters.count("n_init", 1);
        options.max_iter = parameters.count("max_iter");
        options.tol = parameters.real("tol");
        options.random_state = parameters.random_state();
        options.sample_weight = weights_view(sample_weight);
        // Speed hints: covey has no use for them, but a mistyped one is still refused.
        parameters.choice<bool>("algorithm", {{"lloyd", true}, {"elkan", true}});
        parameters.flag("copy_x");
        KMeansResult result =
            run(settings, [&](const Execution& execution) { return kmeans(points, options, execution); });
        return py::make_tuple(to_numpy(std::move(result.centers)), to_numpy(std::move(result.labels)),
                              result.inertia, result.n_iter, result.n_occupied);
      });

  module.def("kmeans_plusplus", [](py::handle x, py::handle sample_weight, const py::dict& given,
                                   py::handle settings) {
    const Parameters parameters(given);
    const DataView points = data_view(x);
    KMeansPlusPlusOptions options;
    options.n_clusters = parameters.count("n_clusters");
    options.n_local_trials = parameters.is_none("n_local_trials") ? 0 : parameters.count("n_local_trials", 1);
    options.random_state = parameters.random_state();
    options.sample_weight = weights_view(sample_weight);
    return to_numpy(run(
        settings, [&](const Execution& execution) { return kmeans_plusplus(points, options, execution); }));
  });
}

}  // namespace covey::python
