#include "convert.hpp"
#include "core/checks.hpp"

namespace covey::python {
namespace {

// `prototypes_by_class` is a list, `prototypes_init` a name or a float array, and `start_labels` its classes.
LvqOptions read_options(const Parameters& parameters, const Labels& start_labels, py::handle sample_weight) {
  LvqOptions options;
  options.rule = parameters.choice<LvqRule>("rule", {{"lvq1", LvqRule::lvq1},
                                                     {"olvq1", LvqRule::olvq1},
                                                     {"lvq2.1", LvqRule::lvq2_1},
                                                     {"lvq3", LvqRule::lvq3},
                                                     {"glvq", LvqRule::glvq}});
  for (const py::handle count : parameters["prototypes_by_class"]) {
    options.prototypes_by_class.push_back(
        Parameters(py::dict(py::arg("prototypes_per_class") = count)).count("prototypes_per_class", 1));
  }
  if (options.prototypes_by_class.empty())
    options.prototypes_per_class = parameters.count("prototypes_per_class", 1);
  if (py::isinstance<py::array>(parameters["prototypes_init"])) {
    options.initial_prototypes = data_view(parameters["prototypes_init"]);
    require(options.initial_prototypes.rows() > 0, "prototypes_init has no rows.");
  } else {
    options.init = parameters.choice<LvqInit>(
        "prototypes_init",
        {{"k-means", LvqInit::kmeans}, {"kmeans", LvqInit::kmeans}, {"random", LvqInit::random}});
  }
  options.prototype_labels = span(start_labels);
  if (!parameters.is_auto("learning_rate", "a number"))
    options.learning_rate = parameters.real("learning_rate");
  options.max_iter = parameters.count("max_iter");
  options.tol = parameters.real("tol");
  options.shuffle = parameters.flag("shuffle");
  options.window = parameters.real("window");
  options.epsilon = parameters.real("epsilon");
  options.random_state = parameters.random_state();
  options.sample_weight = weights_view(sample_weight);
  return options;
}

LvqModel read_lvq_model(const py::tuple& state) {
  if (state.empty()) return {};
  const auto labels = state[1].cast<Labels>();
  const auto rates = state[2].cast<Contiguous<double>>();
  return {checked_copy(data_view(state[0]), "prototypes_"),
          {span(labels).begin(), span(labels).end()},
          {span(rates).begin(), span(rates).end()},
          checked_copy(data_view(state[3]), "The model's bounds"),
          state[4].cast<std::size_t>()};
}

py::tuple state_of(LvqModel model) {
  return py::make_tuple(to_numpy(std::move(model.prototypes)), to_numpy(std::move(model.labels)),
                        to_numpy(std::move(model.rates)), to_numpy(std::move(model.bounds)), model.n_iter);
}

}  // namespace

void register_lvq(py::module_& module) {
  // `state` is None for a whole fit, and else what a partial fit continues from.
  module.def("lvq", [](py::handle x, const Labels& y, py::handle sample_weight, const py::dict& given,
                       const Labels& start_labels, py::handle state, py::handle settings) {
    const Parameters parameters(given);
    const DataView points = data_view(x);
    const Span<std::int32_t> labels = span(y);
    const LvqOptions options = read_options(parameters, start_labels, sample_weight);
    const bool is_partial = !state.is_none();
    LvqModel model = is_partial ? read_lvq_model(state.cast<py::tuple>()) : LvqModel();
    return state_of(run(settings, [&](const Execution& execution) {
      return is_partial ? lvq_partial_fit(points, labels, std::move(model), options, execution)
                        : lvq(points, labels, options, execution);
    }));
  });

  module.def("lvq_scores", [](py::handle x, py::handle given, const Labels& prototype_labels,
                              std::size_t n_classes, py::handle settings) {
    const DataView points = data_view(x);
    const DataView prototypes = data_view(given);
    const Span<std::int32_t> labels = span(prototype_labels);
    py::array_t<double> scores = output_array<double>(points.rows(), n_classes);
    double* out = scores.mutable_data();
    run(settings, [&](const Execution& execution) {
      lvq_scores(points, prototypes, labels, n_classes, out, execution);
    });
    return scores;
  });
}

}  // namespace covey::python
