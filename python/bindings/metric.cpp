#include "metric.hpp"

#include <algorithm>
#include <functional>
#include <string>
#include <utility>

#include "core/checks.hpp"
#include "core/rows.hpp"

namespace covey::python {
namespace {

py::array_t<double> to_array(const double* values, std::size_t count) {
  py::array_t<double> array(static_cast<py::ssize_t>(count));
  std::copy_n(values, count, array.mutable_data());
  return array;
}

Metric from_pair_function(py::handle function) {
  return Metric([function](const double* a, const double* b, std::size_t cols) {
    double distance = 0;
    const auto call = [&] { distance = py::float_(function(to_array(a, cols), to_array(b, cols))); };
    keeping_gil(std::cref(call));
    return distance;
  });
}

}  // namespace

Metric metric_from(py::handle metric) {
  const Parameters fields(py::dict(py::arg("metric") = metric.attr("name"), py::arg("p") = metric.attr("p")));
  if (!fields.is("metric", "custom")) {
    return {fields.choice<MetricKind>("metric", {{"euclidean", MetricKind::euclidean},
                                                 {"sqeuclidean", MetricKind::sqeuclidean},
                                                 {"manhattan", MetricKind::manhattan},
                                                 {"chebyshev", MetricKind::chebyshev},
                                                 {"minkowski", MetricKind::minkowski},
                                                 {"cosine", MetricKind::cosine},
                                                 {"haversine", MetricKind::haversine},
                                                 {"geo", MetricKind::geo},
                                                 {"precomputed", MetricKind::precomputed},
                                                 {"correlation", MetricKind::correlation},
                                                 {"canberra", MetricKind::canberra},
                                                 {"braycurtis", MetricKind::braycurtis},
                                                 {"hamming", MetricKind::hamming},
                                                 {"nan_euclidean", MetricKind::nan_euclidean},
                                                 {"jaccard", MetricKind::jaccard},
                                                 {"dice", MetricKind::dice},
                                                 {"rogerstanimoto", MetricKind::rogerstanimoto},
                                                 {"russellrao", MetricKind::russellrao},
                                                 {"sokalsneath", MetricKind::sokalsneath},
                                                 {"yule", MetricKind::yule}}),
            fields.real("p")};
  }
  if (const py::object between = metric.attr("between"); !between.is_none()) {
    Metric custom = from_pair_function(between);
    custom.obeys_triangle_inequality = metric.attr("obeys_triangle_inequality").cast<bool>();
    return custom;
  }
  Metric custom([metric](RowRange from, RowRange to, double* out) {
    with_gil([&] {
      const py::object block = metric.attr("distances")(from.begin, from.end, to.begin, to.end);
      const DataView view = data_view(block);
      require(view.rows() == from.size() && view.cols() == to.size(),
              "The metric gave a block of the wrong shape.");
      copy_rows(view, 0, view.rows(), out);
    });
  });
  custom.is_thread_safe = metric.attr("is_thread_safe").cast<bool>();
  custom.accepts_nan = metric.attr("accepts_nan").cast<bool>();
  if (const py::object formula = metric.attr("formula"); !formula.is_none()) {
    const auto [name, values] =
        formula.cast<std::pair<std::string, py::array_t<double, py::array::c_style>>>();
    custom.formula = {name == "w"   ? Formula::Kind::weights
                      : name == "V" ? Formula::Kind::variances
                                    : Formula::Kind::inverse_covariance,
                      {values.data(), values.data() + values.size()}};
    custom.p = fields.real("p");
  }
  return custom;
}

}  // namespace covey::python
