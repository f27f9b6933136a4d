#include "agnes/cuts.hpp"
#include "convert.hpp"
#include "metric.hpp"

namespace covey::python {
namespace {

using Integers = py::array_t<std::int64_t, py::array::c_style | py::array::forcecast>;
using Doubles = py::array_t<double, py::array::c_style | py::array::forcecast>;

// `name` is what the caller calls the linkage.
AgnesOptions read_options(const Parameters& parameters, const char* name) {
  AgnesOptions options;
  options.linkage = parameters.choice<Linkage>(name, {{"single", Linkage::single},
                                                      {"complete", Linkage::complete},
                                                      {"average", Linkage::average},
                                                      {"weighted", Linkage::weighted},
                                                      {"ward", Linkage::ward},
                                                      {"centroid", Linkage::centroid},
                                                      {"median", Linkage::median}});
  if (!parameters.is_none("metric")) options.metric = metric_from(parameters["metric"]);
  return options;
}

MatrixView<double> matrix_view(const Doubles& matrix) {
  return {matrix.data(), static_cast<std::size_t>(matrix.shape(0)),
          static_cast<std::size_t>(matrix.shape(1))};
}

}  // namespace

void register_agnes(py::module_& module) {
  module.def("linkage", [](py::handle y, bool is_condensed, const py::dict& given, py::handle settings) {
    const Parameters parameters(given);
    const DataView values = data_view(y);
    AgnesOptions options = read_options(parameters, "method");
    options.optimal_ordering = parameters.flag("optimal_ordering");
    options.child_order = ChildOrder::none;
    return to_numpy(run(settings, [&](const Execution& execution) {
      return (is_condensed ? agnes_condensed : agnes)(values, options, execution).linkage_matrix;
    }));
  });

  module.def("agnes", [](py::handle x, py::handle sample_weight, const py::dict& given, py::handle settings) {
    const Parameters parameters(given);
    const DataView points = data_view(x);
    AgnesOptions options = read_options(parameters, "linkage");
    options.sample_weight = weights_view(sample_weight);
    if (!parameters.is_none("connectivity")) options.connectivity = data_view(parameters["connectivity"]);
    if (parameters.flag("has_tree_metric")) options.child_order = ChildOrder::prim;
    parameters.flag("compute_distances");
    const bool has_threshold = !parameters.is_none("distance_threshold");
    const double threshold = has_threshold ? parameters.real("distance_threshold") : 0;
    std::size_t n_clusters = has_threshold ? 1 : parameters.count("n_clusters");
    check_n_clusters(n_clusters, points.rows());
    check_height("distance_threshold", threshold);

    // Where scikit-learn would stop early, it numbers the clusters differently.
    const bool is_whole = parameters.is_auto("compute_full_tree", "a bool")
                              ? n_clusters < 100 || 50 * n_clusters < points.rows()
                              : parameters.flag("compute_full_tree");
    const LabelOrder order =
        is_whole || has_threshold || !options.connectivity ? LabelOrder::heap : LabelOrder::node;
    Dendrogram tree;
    std::vector<std::int64_t> labels = run(settings, [&](const Execution& execution) {
      tree = agnes(points, options, execution);
      if (has_threshold) n_clusters = clusters_below_threshold(tree.linkage_matrix.view(), threshold);
      return cut_tree(tree.children, n_clusters, order, execution);
    });
    return py::make_tuple(to_numpy(std::move(tree.linkage_matrix)),
                          to_numpy(std::move(tree.children), {points.rows() - 1, 2}),
                          to_numpy(std::move(labels)), n_clusters, tree.n_connected_components);
  });

  module.def("cut_tree", [](const Doubles& linkage_matrix, const Integers& children, const py::dict& given,
                            py::handle settings) {
    const Parameters parameters(given);
    const std::size_t n_clusters =
        parameters.is_none("height")
            ? parameters.count("n_clusters")
            : clusters_at_height(matrix_view(linkage_matrix), parameters.real("height"));
    const Span<std::int64_t> nodes = span(children);
    return to_numpy(run(settings, [&](const Execution& execution) {
      return cut_tree(nodes, n_clusters, LabelOrder::heap, execution);
    }));
  });
}

}  // namespace covey::python
