#include <pybind11/pybind11.h>

namespace covey::python {

void register_runtime(pybind11::module_& module);
void register_centers(pybind11::module_& module);
void register_agnes(pybind11::module_& module);
void register_birch(pybind11::module_& module);
void register_choosing(pybind11::module_& module);
void register_chunks(pybind11::module_& module);
void register_dbscan(pybind11::module_& module);
void register_kmeans(pybind11::module_& module);
void register_lvq(pybind11::module_& module);
void register_mixture(pybind11::module_& module);

PYBIND11_MODULE(_covey, module) {
  register_runtime(module);
  register_centers(module);
  register_agnes(module);
  register_birch(module);
  register_choosing(module);
  register_chunks(module);
  register_dbscan(module);
  register_kmeans(module);
  register_lvq(module);
  register_mixture(module);
}

}  // namespace covey::python
