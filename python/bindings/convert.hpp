// Conversions between Python objects and the core's plain types.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "covey/covey.hpp"
#include "gil.hpp"

namespace covey::python {

namespace py = pybind11;

template <class T>
using Contiguous = py::array_t<T, py::array::c_style>;
using Labels = Contiguous<std::int32_t>;

template <class T, int Flags>
Span<T> span(const py::array_t<T, Flags>& array) {
  static_assert((Flags & py::array::c_style) != 0);
  return {array.data(), static_cast<std::size_t>(array.size())};
}

/// Views `Data.values` from covey/_data.py: a float array, or a CSR matrix. The caller keeps it alive.
DataView data_view(py::handle values);

/// Views a float array of Euclidean centres, or a pair of such an array and the name of a metric.
Centers centers_view(py::handle centers);

/// Views the result of `as_weights`: a contiguous float64 array, or None.
Span<double> weights_view(py::handle weights);

/// Converts the `(n_jobs, report)` pair that `call` in covey/_runtime.py passes last. It also checks for
/// Ctrl-C.
Execution execution_from(py::handle settings);

/// For tests: calls `watcher(stage)` wherever Ctrl-C could land, until this is called with None.
void watch_polls(py::object watcher);

/// An estimator's parameters by name. A value of the wrong kind raises a ValueError that names it; ranges
/// are for the core to check. It must outlive what `random_state` returns.
class Parameters {
 public:
  explicit Parameters(py::dict values) : values_(std::move(values)) {}

  py::object operator[](const char* name) const { return values_[name]; }
  bool is_none(const char* name) const { return (*this)[name].is_none(); }
  bool is(const char* name, const char* text) const;
  /// Whether it is "auto". Any other text is refused, with `otherwise` as what else it may be.
  bool is_auto(const char* name, const char* otherwise) const;

  /// A whole number, `least` or more.
  std::size_t count(const char* name, std::size_t least = 0) const;
  double real(const char* name) const;
  bool flag(const char* name) const;
  RandomState random_state() const;
  CenterMetric center_metric() const;

  template <class T>
  T choice(const char* name, std::initializer_list<std::pair<const char*, T>> options) const {
    std::string expected;
    for (const auto& [text, value] : options) {
      if (is(name, text)) return value;
      expected += (expected.empty() ? "one of '" : ", '") + std::string(text) + "'";
    }
    refuse(name, expected);
  }

  [[noreturn]] void refuse(const char* name, const std::string& expected) const;

 private:
  py::dict values_;
};

/// Runs `body(execution)` without the GIL.
template <class Body>
auto run(py::handle settings, const Body& body) {
  const Execution execution = execution_from(settings);
  const WithoutGil released;
  return body(execution);
}

/// Hands a vector's memory to NumPy. The default shape is one dimension.
template <class T>
py::array to_numpy(std::vector<T>&& values, std::vector<std::size_t> shape = {}) {
  if (shape.empty()) shape.push_back(values.size());
  auto owned = std::make_unique<std::vector<T>>(std::move(values));
  const py::capsule owner(owned.get(), [](void* vector) { delete static_cast<std::vector<T>*>(vector); });
  return py::array_t<T>(std::move(shape), owned.release()->data(), owner);
}

template <class T>
py::array to_numpy(Matrix<T>&& matrix) {
  return to_numpy(std::move(matrix.values), {matrix.rows, matrix.cols});
}

/// An uninitialised array for the core to fill. One that cannot fit in memory is refused.
template <class T>
py::array_t<T> output_array(std::size_t rows, std::size_t cols);

}  // namespace covey::python
