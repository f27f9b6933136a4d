#include <cstdint>

#include "convert.hpp"
#include "metric.hpp"
#include "search/space.hpp"

namespace covey::python {

void register_metrics(py::module_& module) {
  module.def("silhouette_samples",
             [](py::handle x, const py::array_t<std::int32_t, py::array::c_style>& labels, py::handle metric,
                py::handle settings) {
               const DataView points = data_view(x);
               const Span<std::int32_t> span(labels.data(), static_cast<std::size_t>(labels.size()));
               const Metric converted = metric_from(metric);
               return to_numpy(run(settings, [&](const Execution& execution) {
                 return silhouette_samples(points, span, converted, execution);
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
