// The threads of one call, with its progress reports and cancellation.
//
// A team lives for one call, so nothing is left running across a fork, and starts its threads only when a
// loop has more than one task. For a result that is the same for any thread count, cut the work into tasks
// by the data alone and combine floating-point results with `reduce`.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "core/default_arithmetic.hpp"
#include "covey/execution.hpp"

namespace covey {

constexpr std::size_t ceil_div(std::size_t count, std::size_t size) { return (count + size - 1) / size; }
constexpr std::size_t round_up(std::size_t count, std::size_t size) { return ceil_div(count, size) * size; }

/// Rows in a task of about 100 µs, given a row's cost in simple scalar operations.
constexpr std::size_t rows_per_task(std::size_t cost_per_row) {
  return std::max<std::size_t>(1, (std::size_t{1} << 18) / std::max<std::size_t>(1, cost_per_row));
}

/// `count` items cut into blocks of `size`.
struct Blocks {
  std::size_t count;
  std::size_t size;

  std::size_t number() const { return ceil_div(count, size); }
  std::size_t begin(std::size_t block) const { return block * size; }
  std::size_t end(std::size_t block) const { return std::min(count, (block + 1) * size); }
};

class Team {
 public:
  explicit Team(Execution execution);
  ~Team();
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  /// A team gives its maker's thread the default arithmetic. One that outlives the call must give that back,
  /// and leave it to each later call.
  void release_arithmetic() { arithmetic_.reset(); }

  /// Workers are numbered from 0, the calling thread, up to `size() - 1`.
  std::size_t size() const { return size_; }

  /// Runs `body(task, worker)` for every task. The first exception stops the loop and is rethrown.
  /// Loops do not nest: inside a task, start a team from `nested(1)`.
  void for_each(std::size_t tasks, const std::function<void(std::size_t, std::size_t)>& body);

  /// Runs `body(begin, end, worker)` for every block.
  template <class Body>
  void for_blocks(Blocks blocks, const Body& body) {
    for_each(blocks.number(), [&](std::size_t block, std::size_t worker) {
      body(blocks.begin(block), blocks.end(block), worker);
    });
  }

  /// How many partial results `reduce` holds at once.
  std::size_t slots() const { return size_ == 1 ? 1 : 2 * size_; }

  /// Runs `compute(task, slot, worker)` in parallel, and `merge(slot)` after each, one at a time and in task
  /// order. The caller keeps `slots()` partial results; a slot is reused once it has been merged.
  void reduce(std::size_t tasks, const std::function<void(std::size_t, std::size_t, std::size_t)>& compute,
              const std::function<void(std::size_t)>& merge);

  /// The sum of `body(begin, end, worker)` over the blocks, added in block order.
  template <class Body>
  double sum(Blocks blocks, const Body& body) {
    std::vector<double> parts(blocks.number());
    for_each(parts.size(), [&](std::size_t block, std::size_t worker) {
      parts[block] = body(blocks.begin(block), blocks.end(block), worker);
    });
    double total = 0;
    for (const double part : parts) total += part;
    return total;
  }

  /// Names the stage that progress reports show. Call it outside loops.
  void begin_stage(const char* name, std::size_t total);
  void advance(std::size_t steps = 1) { done_.fetch_add(steps, std::memory_order_relaxed); }

  /// Reports progress when it is due, and throws if the call was stopped. Loops poll between tasks; a serial
  /// phase or a task that can outlast 20 ms must poll too. Any thread may call it, at a cost of about 30 ns.
  void poll();

  /// Settings for a call made on behalf of this one, which stops when this one does.
  Execution nested(std::size_t threads);

 private:
  using Clock = std::chrono::steady_clock;

  void start_threads(std::size_t wanted);
  void serve(std::size_t worker);
  void take_tasks(std::size_t worker);
  void await_workers();
  void record_failure();

  std::optional<DefaultArithmetic> arithmetic_{
      std::in_place};  // New threads inherit it, or start with the same.
  Execution execution_;
  std::size_t size_;
  std::thread::id caller_ = std::this_thread::get_id();
  Clock::time_point next_report_;
  Progress stage_;
  std::atomic<std::size_t> done_{0};

  std::vector<std::thread> threads_;
  std::mutex mutex_;
  std::condition_variable loop_opened_;
  std::condition_variable worker_left_;
  const std::function<void(std::size_t, std::size_t)>* body_ = nullptr;  // null while no loop is open
  std::size_t tasks_ = 0;
  bool closing_ = false;
  std::exception_ptr failure_;
  std::atomic<bool> failed_{false};
  std::atomic<std::size_t> loop_number_{0};
  std::atomic<std::size_t> busy_workers_{0};
  alignas(64) std::atomic<std::size_t> next_task_{0};
};

/// One value for each worker or slot, on a cache line of its own.
template <class T>
class PerWorker {
 public:
  explicit PerWorker(std::size_t count) : cells_(count) {}
  PerWorker(std::size_t count, const T& value) : cells_(count, Cell{value}) {}

  std::size_t size() const { return cells_.size(); }
  T& operator[](std::size_t worker) { return cells_[worker].value; }

 private:
  struct alignas(64) Cell {
    T value;
  };
  std::vector<Cell> cells_;
};

}  // namespace covey
