// Releasing and retaking the GIL, safely even in a daemon thread while the interpreter exits.
//
// Python before 3.14 ends such a thread by unwinding its stack when it next asks for the GIL, and that aborts
// the process inside pybind11's guards. These put the thread to sleep instead, as later versions do.
#pragma once

#include <pybind11/pybind11.h>

#include <functional>

namespace covey::python {

/// Releases the GIL for its lifetime.
class WithoutGil {
 public:
  WithoutGil();
  ~WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
};

/// Runs `body` with the GIL: how the core calls back into Python.
void with_gil(const std::function<void()>& body);

/// The same, for millions of short calls: it keeps the GIL until the next `with_gil`, which progress reports
/// make often. Taking it afresh can wait 5 ms on another thread.
void keeping_gil(const std::function<void()>& body);

}  // namespace covey::python
