#include "convert.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>

#include "core/checks.hpp"
#include "core/machine.hpp"
#include "core/report_interval.hpp"

namespace covey::python {
namespace {

py::handle
    poll_watcher;  // It owns a reference, which a destructor would drop after the interpreter has gone.

template <class T>
MatrixView<T> dense_view(const py::array& array) {
  require(py::isinstance<py::array_t<T>>(array) && array.ndim() == 2, "Expected a 2-D array of floats.");
  constexpr auto item = static_cast<py::ssize_t>(sizeof(T));
  return {static_cast<const T*>(array.data()), static_cast<std::size_t>(array.shape(0)),
          static_cast<std::size_t>(array.shape(1)), array.strides(0) / item, array.strides(1) / item};
}

template <class T>
Span<T> span_of(py::handle object) {
  require(py::isinstance<py::array_t<T, py::array::c_style>>(object), "Expected a contiguous array.");
  const auto array = py::reinterpret_borrow<py::array>(object);
  return {static_cast<const T*>(array.data()), static_cast<std::size_t>(array.size())};
}

template <class T, class Index>
DataView csr_view(py::handle matrix) {
  const auto [rows, cols] = matrix.attr("shape").cast<std::pair<std::size_t, std::size_t>>();
  const Span<T> values = span_of<T>(matrix.attr("data"));
  const Span<Index> columns = span_of<Index>(matrix.attr("indices"));
  const Span<Index> starts = span_of<Index>(matrix.attr("indptr"));
  require(starts.size() == rows + 1 &&
              static_cast<std::size_t>(starts[rows]) <= std::min(values.size(), columns.size()),
          "The sparse matrix is malformed: its arrays are shorter than its shape needs.");
  return CsrView<T, Index>{values.data(), columns.data(), starts.data(), rows, cols};
}

template <class T>
DataView sparse_view(py::handle matrix) {
  const bool narrow = py::isinstance<py::array_t<std::int32_t>>(matrix.attr("indices"));
  return narrow ? csr_view<T, std::int32_t>(matrix) : csr_view<T, std::int64_t>(matrix);
}

// False for anything but a Python or NumPy integer. A huge value is clipped.
bool read_integer(py::handle object, py::ssize_t& value) {
  if (PyIndex_Check(object.ptr()) == 0) return false;
  value = PyNumber_AsSsize_t(object.ptr(), nullptr);
  if (PyErr_Occurred() == nullptr) return true;
  PyErr_Clear();
  return false;
}

}  // namespace

DataView data_view(py::handle values) {
  if (py::isinstance<py::array>(values)) {
    const auto array = py::reinterpret_borrow<py::array>(values);
    return array.itemsize() == 4 ? DataView(dense_view<float>(array)) : DataView(dense_view<double>(array));
  }
  const bool single = py::isinstance<py::array_t<float>>(values.attr("data"));
  return single ? sparse_view<float>(values) : sparse_view<double>(values);
}

Centers centers_view(py::handle centers) {
  if (!py::isinstance<py::tuple>(centers)) return data_view(centers);
  const auto [rows, metric] = centers.cast<std::pair<py::handle, py::handle>>();
  return {data_view(rows), Parameters(py::dict(py::arg("metric") = metric)).center_metric()};
}

Span<double> weights_view(py::handle weights) {
  return weights.is_none() ? Span<double>() : span_of<double>(weights);
}

Execution execution_from(py::handle settings) {
  const auto [n_jobs, report] = settings.cast<std::pair<py::handle, py::handle>>();
  py::ssize_t threads = 0;
  if (!n_jobs.is_none() && (!read_integer(n_jobs, threads) || threads == 0)) {
    Parameters(py::dict(py::arg("n_jobs") = n_jobs)).refuse("n_jobs", "None or an integer other than 0");
  }
  constexpr py::ssize_t most = std::numeric_limits<int>::max();
  return {static_cast<int>(std::clamp(threads, -most, most)), [report = report](const Progress& progress) {
            with_gil([&] {
              if (poll_watcher) poll_watcher(progress.stage);
              if (PyErr_CheckSignals() != 0) throw py::error_already_set();
              if (!report.is_none()) report(progress.stage, progress.done, progress.total);
            });
          }};
}

void watch_polls(py::object watcher) {
  set_reports_at_every_poll(!watcher.is_none());
  std::exchange(poll_watcher, watcher.is_none() ? py::handle() : watcher.release()).dec_ref();
}

bool Parameters::is(const char* name, const char* text) const {
  const py::object value = (*this)[name];
  return py::isinstance<py::str>(value) && PyUnicode_CompareWithASCIIString(value.ptr(), text) == 0;
}

bool Parameters::is_auto(const char* name, const char* otherwise) const {
  if (is(name, "auto")) return true;
  if (py::isinstance<py::str>((*this)[name])) refuse(name, std::string("'auto' or ") + otherwise);
  return false;
}

std::size_t Parameters::count(const char* name, std::size_t least) const {
  py::ssize_t value = 0;
  if (!read_integer((*this)[name], value) || value < static_cast<py::ssize_t>(least)) {
    refuse(name, least == 0 ? "a whole number" : "a whole number, at least " + std::to_string(least));
  }
  return static_cast<std::size_t>(value);
}

double Parameters::real(const char* name) const {
  try {
    return (*this)[name].cast<double>();
  } catch (const py::cast_error&) {
    refuse(name, "a number");
  }
}

bool Parameters::flag(const char* name) const {
  py::detail::make_caster<bool> strict;
  if (!strict.load((*this)[name], false)) refuse(name, "True or False");
  return strict;
}

RandomState Parameters::random_state() const {
  const py::object given = (*this)["random_state"];
  py::ssize_t seed = 0;
  if (read_integer(given, seed) && seed >= 0 && seed <= std::numeric_limits<std::uint32_t>::max()) {
    return static_cast<std::uint32_t>(seed);
  }
  const py::module_ numpy_random = py::module_::import("numpy.random");
  if (!given.is_none() && !given.is(numpy_random) &&
      !py::isinstance(given, numpy_random.attr("RandomState"))) {
    refuse("random_state", "None, an integer from 0 to 2**32 - 1, or a numpy.random.RandomState");
  }
  // Drawing from the caller's generator advances it exactly as scikit-learn would.
  const py::handle generator = given.is_none() ? py::handle(numpy_random) : py::handle(given);
  return RandomState([generator](std::uint32_t* words, std::size_t count) {
    with_gil([&] {
      const py::object drawn = generator.attr("randint")(0, std::uint64_t{1} << 32, count, "uint32");
      std::copy_n(span_of<std::uint32_t>(drawn).data(), count, words);
    });
  });
}

CenterMetric Parameters::center_metric() const {
  return choice<CenterMetric>("metric",
                              {{"euclidean", CenterMetric::euclidean}, {"cosine", CenterMetric::cosine}});
}

void Parameters::refuse(const char* name, const std::string& expected) const {
  throw py::value_error("The '" + std::string(name) + "' parameter must be " + expected + ". Got " +
                        py::repr((*this)[name]).cast<std::string>() + " instead.");
}

template <class T>
py::array_t<T> output_array(std::size_t rows, std::size_t cols) {
  require_room_for_result(static_cast<double>(rows) * static_cast<double>(cols) * sizeof(T));
  return py::array_t<T>({rows, cols});
}

template py::array_t<float> output_array(std::size_t, std::size_t);
template py::array_t<double> output_array(std::size_t, std::size_t);

}  // namespace covey::python
