// What `choose_k`, `suggest_eps` and the silhouette call.
#include <cstdint>

#include "convert.hpp"
#include "metric.hpp"
#include "search/space.hpp"

namespace covey::python {

void register_choosing(py::module_& module) {
  module.def("silhouette_samples",
             [](py::handle x, const Labels& labels, py::handle metric, py::handle settings) {
               const DataView points = data_view(x);
               const Span<std::int32_t> clusters = span(labels);
               const Metric converted = metric_from(metric);
               return to_numpy(run(settings, [&](const Execution& execution) {
                 return silhouette_samples(points, clusters, converted, execution);
               }));
             });

  module.def("suggest_eps", [](py::handle x, const py::dict& given, py::handle metric, py::handle settings) {
    const DataView points = data_view(x);
    const std::size_t min_samples = Parameters(given).count("min_samples");
    const Metric converted = metric_from(metric);
    EpsSuggestion result = run(settings, [&](const Execution& execution) {
      return suggest_eps(points, min_samples, converted, execution);
    });
    return py::make_tuple(result.eps, to_numpy(std::move(result.curve)));
  });

  module.def("check_space", [](py::handle x, py::handle metric, py::handle settings) {
    const DataView points = data_view(x);
    const Metric converted = metric_from(metric);
    run(settings, [&](const Execution& execution) {
      Team team(execution);
      Space(points, converted, team).require_square();
    });
  });
}

}  // namespace covey::python
