#include "convert.hpp"
#include "core/checks.hpp"
#include "options.hpp"

namespace covey::python {
namespace {

template <class... Arguments>
Matrix<double> call_init(py::handle init, const Arguments&... arguments) {
  Matrix<double> centers;
  with_gil([&] {
    centers = checked_copy(data_view(init(py::array_t<std::size_t>(arguments.size(), arguments.data())...)),
                           "init");
  });
  return centers;
}

// What the two estimators share. `init` is read here only if it is a name.
template <class Options>
Options shared_options(const Parameters& parameters, py::handle sample_weight) {
  Options options;
  options.n_clusters = parameters.count("n_clusters");
  if (py::isinstance<py::str>(parameters["init"])) {
    options.init = parameters.choice<KMeansInit>(
        "init", {{"k-means++", KMeansInit::plus_plus}, {"random", KMeansInit::random}});
  }
  options.max_iter = parameters.count("max_iter");
  options.tol = parameters.real("tol");
  options.metric = parameters.center_metric();
  options.random_state = parameters.random_state();
  options.sample_weight = weights_view(sample_weight);
  // Speed hints: covey has no use for them, but a mistyped one is still refused.
  parameters.choice<bool>("algorithm", {{"lloyd", true}, {"elkan", true}});
  parameters.flag("copy_x");
  return options;
}

py::tuple fit_kmeans(py::handle x, py::handle sample_weight, const py::dict& given, py::handle settings) {
  const Parameters parameters(given);
  const DataView points = data_view(x);
  const KMeansOptions options = kmeans_options(parameters, sample_weight);
  KMeansResult result =
      run(settings, [&](const Execution& execution) { return kmeans(points, options, execution); });
  return py::make_tuple(to_numpy(std::move(result.centers)), to_numpy(std::move(result.labels)),
                        result.inertia, result.n_occupied, result.n_iter);
}

py::tuple fit_bisecting(py::handle x, py::handle sample_weight, const py::dict& given, py::handle settings) {
  const Parameters parameters(given);
  const DataView points = data_view(x);
  auto options = shared_options<BisectingKMeansOptions>(parameters, sample_weight);
  const py::handle init = parameters["init"];
  if (PyCallable_Check(init.ptr()) != 0) {
    options.make_initial_centers = [init](Span<std::size_t> rows) { return call_init(init, rows); };
  } else if (!py::isinstance<py::str>(init)) {
    parameters.refuse("init", "'k-means++', 'random' or a function");
  }
  options.n_init = parameters.count("n_init");
  options.bisecting_strategy = parameters.choice<BisectingStrategy>(
      "bisecting_strategy", {{"biggest_inertia", BisectingStrategy::biggest_inertia},
                             {"largest_cluster", BisectingStrategy::largest_cluster}});
  BisectingKMeansResult result =
      run(settings, [&](const Execution& execution) { return bisecting_kmeans(points, options, execution); });
  return py::make_tuple(to_numpy(std::move(result.centers)), to_numpy(std::move(result.labels)),
                        result.inertia, result.n_occupied, to_numpy(std::move(result.split_centers)),
                        to_numpy(std::move(result.split_children)));
}

}  // namespace

KMeansOptions kmeans_options(const Parameters& parameters, py::handle sample_weight) {
  auto options = shared_options<KMeansOptions>(parameters, sample_weight);
  const py::handle init = parameters["init"];
  if (py::isinstance<py::array>(init)) {
    options.initial_centers = data_view(init);
    require(options.initial_centers.rows() > 0, "init has no rows.");
  } else if (!py::isinstance<py::str>(init)) {
    options.make_initial_centers = [init] { return call_init(init); };
  }
  options.n_init = parameters.is_auto("n_init", "a whole number") ? 0 : parameters.count("n_init", 1);
  options.refine = parameters.flag("refine");
  return options;
}

void register_kmeans(py::module_& module) {
  module.def("kmeans", fit_kmeans);
  module.def("bisecting_kmeans", fit_bisecting);

  module.def("bisecting_predict",
             [](py::handle x, py::handle given, const Contiguous<std::int32_t>& sides, py::handle settings) {
               const DataView points = data_view(x);
               const Centers centers = centers_view(given);
               const Span<std::int32_t> children = span(sides);
               return to_numpy(run(settings, [&](const Execution& execution) {
                 return bisecting_predict(points, centers, children, execution);
               }));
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
