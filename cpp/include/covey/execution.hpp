// How a call runs: its threads, its progress reports and its instruction set. Threads never change a result;
// the instruction set can change the last bits of a sum.
#pragma once

#include <cstddef>
#include <functional>

namespace covey {

/// A report from a running call.
struct Progress {
  const char* stage = "";  ///< such as "k-means++"; a string literal
  std::size_t done = 0;    ///< the steps of this stage that are finished
  std::size_t total = 0;   ///< its steps at most
};

/// The optional last argument of every algorithm.
struct Execution {
  /// 0 takes `default_threads()`; -1 takes every CPU that the process may use, -2 all but one, and so on.
  int threads = 0;

  /// Called on the calling thread about every 50 ms. To stop the call, throw: the exception reaches the
  /// caller.
  std::function<void(const Progress&)> progress;
};

/// The limit from `set_thread_limit`, else OMP_NUM_THREADS, else the CPUs that the process may use.
int default_threads();

/// Sets the default number of threads for the whole process. 0 lifts the limit.
void set_thread_limit(int threads);

/// The instruction set in use: "sse2", "avx2", "avx512" or "neon". COVEY_SIMD in the environment caps it.
const char* simd_level();

}  // namespace covey
