#include "gil.hpp"

#include <chrono>
#include <exception>
#include <thread>
#include <utility>

namespace covey::python {
namespace {

thread_local PyThreadState* released = nullptr;
thread_local bool is_kept = false;

[[noreturn]] void sleep_until_exit() {
  while (true) std::this_thread::sleep_for(std::chrono::hours(1));
}

void release() { released = PyEval_SaveThread(); }

void retake() {
  if (std::exchange(is_kept, false)) return;
  try {
    PyEval_RestoreThread(std::exchange(released, nullptr));
  } catch (...) {
    sleep_until_exit();
  }
}

void call_back(const std::function<void()>& body, bool keeps) {
  if (released == nullptr && !is_kept) {  // This thread holds the GIL already, or is not one of Python's.
    const pybind11::gil_scoped_acquire held;
    return body();
  }
  retake();
  try {
    body();
  } catch (const std::exception&) {
    release();
    throw;
  } catch (...) {  // Python code lets go of the GIL now and then, so the thread can be ended here too.
    sleep_until_exit();
  }
  is_kept = keeps;
  if (!keeps) release();
}

}  // namespace

WithoutGil::WithoutGil() { release(); }
WithoutGil::~WithoutGil() { retake(); }

void with_gil(const std::function<void()>& body) { call_back(body, false); }
void keeping_gil(const std::function<void()>& body) { call_back(body, true); }

}  // namespace covey::python
