#include <algorithm>
#include <cstdint>

#include "convert.hpp"
#include "core/rows.hpp"
#include "metric.hpp"

namespace covey::python {
namespace {

// `x[rows]`, in parallel: NumPy's indexing can take longer than the clustering.
template <class T>
py::array take(const MatrixView<T>& points, const std::vector<std::int64_t>& rows, py::handle settings) {
  py::array_t<T> taken = output_array<T>(rows.size(), points.cols);
  T* out = taken.mutable_data();
  run(settings, [&](const Execution& execution) {
    const Blocks blocks{rows.size(), std::max<std::size_t>(128, rows_per_task(4 * points.cols))};
    Team(execution).for_blocks(blocks, [&](std::size_t begin, std::size_t end, std::size_t) {
      gather_rows(points, &rows[begin], end - begin, out + begin * points.cols);
    });
  });
  return std::move(taken);
}

}  // namespace

void register_dbscan(py::module_& module) {
  module.def("dbscan", [](py::handle x, py::handle sample_weight, py::handle metric, const py::dict& given,
                          py::handle settings) {
    const Parameters parameters(given);
    const DataView points = data_view(x);
    const DbscanOptions options{parameters.real("eps"), parameters.count("min_samples", 1),
                                metric_from(metric), weights_view(sample_weight)};
    // Speed hints: covey has no use for them, but a mistyped one is still refused.
    parameters.choice<bool>("algorithm",
                            {{"auto", true}, {"ball_tree", true}, {"kd_tree", true}, {"brute", true}});
    parameters.count("leaf_size", 1);
    DbscanResult result =
        run(settings, [&](const Execution& execution) { return dbscan(points, options, execution); });
    py::object components = py::none();
    if (!points.is_sparse())
      components = points.visit([&](const auto& view) { return take(view, result.core_rows, settings); });
    return py::make_tuple(to_numpy(std::move(result.labels)), to_numpy(std::move(result.core_rows)),
                          components);
  });

  py::class_<DbscanPredictor>(module, "DbscanPredictor")
      .def(py::init([](py::handle cores, const Labels& labels, double eps, py::handle metric,
                       py::handle settings) {
             const DataView view = data_view(cores);
             const Metric converted = metric_from(metric);
             const Span<std::int32_t> clusters = span(labels);
             return run(settings, [&](const Execution& execution) {
               return DbscanPredictor(view, clusters, eps, converted, execution);
             });
           }),
           py::keep_alive<1, 2>(), py::keep_alive<1, 5>())
      .def_property_readonly("calls_metric", &DbscanPredictor::calls_metric)
      .def("predict", [](const DbscanPredictor& predictor, py::handle x, py::handle settings) {
        const DataView points = data_view(x);
        return to_numpy(
            run(settings, [&](const Execution& execution) { return predictor.predict(points, execution); }));
      });
}

}  // namespace covey::python
