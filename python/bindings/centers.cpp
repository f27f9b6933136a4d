#include "convert.hpp"

namespace covey::python {
namespace {

template <class T>
py::array distances_as(const DataView& points, const Centers& centers, py::handle settings) {
  py::array_t<T> distances = output_array<T>(points.rows(), centers.rows.rows());
  T* out = distances.mutable_data();
  run(settings, [&](const Execution& execution) { center_distances(points, centers, out, execution); });
  return distances;
}

}  // namespace

void register_centers(py::module_& module) {
  module.def("nearest_centers", [](py::handle x, py::handle given, py::handle settings) {
    const DataView points = data_view(x);
    const Centers centers = centers_view(given);
    return to_numpy(run(
        settings, [&](const Execution& execution) { return nearest_centers(points, centers, execution); }));
  });

  module.def("inertia", [](py::handle x, py::handle given, py::handle sample_weight, py::handle settings) {
    const DataView points = data_view(x);
    const Centers centers = centers_view(given);
    const Span<double> weights = weights_view(sample_weight);
    return run(settings,
               [&](const Execution& execution) { return inertia(points, centers, weights, execution); });
  });

  module.def("center_distances", [](py::handle x, py::handle given, py::handle settings) {
    const DataView points = data_view(x);
    const Centers centers = centers_view(given);
    return points.is_float32() && centers.rows.is_float32() ? distances_as<float>(points, centers, settings)
                                                            : distances_as<double>(points, centers, settings);
  });
}

}  // namespace covey::python
