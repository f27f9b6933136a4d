#include "convert.hpp"

// threadpoolctl recognises the extension by these two symbols.
extern "C" PYBIND11_EXPORT int covey_default_threads() { return covey::default_threads(); }
extern "C" PYBIND11_EXPORT void covey_set_thread_limit(int threads) { covey::set_thread_limit(threads); }

namespace covey::python {

void register_runtime(py::module_& module) {
  module.attr("__version__") = COVEY_VERSION;
  module.def("simd_level", &simd_level,
             "The instruction set in use: 'sse2', 'avx2', 'avx512' or 'neon'. COVEY_SIMD caps it.");
  module.def("watch_polls", &watch_polls);

  // The column travels with the error, so that Python can give its name in a frame.
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const BadValue& bad) {
      const py::object error = py::handle(PyExc_ValueError)(bad.what());
      error.attr("column") = bad.column();
      py::set_error(PyExc_ValueError, error);
    }
  });
}

}  // namespace covey::python
