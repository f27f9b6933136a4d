#pragma once

#include "convert.hpp"

namespace covey::python {

/// Converts a `CoreMetric` from covey/_metric.py, which the caller keeps alive.
Metric metric_from(py::handle metric);

}  // namespace covey::python
