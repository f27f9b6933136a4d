#include "core/team.hpp"

#include <utility>

#include "core/machine.hpp"
#include "core/report_interval.hpp"
#include "core/start_thread.hpp"

namespace covey {
namespace {

std::atomic<bool> reports_at_every_poll{false};

std::chrono::steady_clock::time_point next_report_time() {
  return std::chrono::steady_clock::now() + (reports_at_every_poll ? 0 : 1) * kReportInterval;
}

// Unwinds the other tasks of a loop once one has failed. It never leaves the team that threw it.
struct Stopped : std::exception {};

// Loops often follow each other within microseconds, far less than it takes to wake a sleeping thread.
template <class Condition>
bool spin_until(const Condition& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(300);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

}  // namespace

void set_reports_at_every_poll(bool on) { reports_at_every_poll = on; }

Team::Team(Execution execution)
    : execution_(std::move(execution)),
      size_(resolve_threads(execution_.threads)),
      next_report_(next_report_time()) {
  prepare_to_throw();
}

Team::~Team() {
  {
    const std::lock_guard<std::mutex> lock(mutex_);
    closing_ = true;
    ++loop_number_;
  }
  loop_opened_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Team::for_each(std::size_t tasks, const std::function<void(std::size_t, std::size_t)>& body) {
  if (tasks <= 1 || size_ == 1) {
    for (std::size_t task = 0; task < tasks; ++task) {
      body(task, 0);
      poll();
    }
    return;
  }
  start_threads(std::min(tasks, size_) - 1);
  {
    const std::lock_guard<std::mutex> lock(mutex_);
    body_ = &body;
    tasks_ = tasks;
    next_task_ = 0;
    ++loop_number_;
  }
  loop_opened_.notify_all();
  take_tasks(0);
  await_workers();
  if (failed_.exchange(false)) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Team::reduce(std::size_t tasks,
                  const std::function<void(std::size_t, std::size_t, std::size_t)>& compute,
                  const std::function<void(std::size_t)>& merge) {
  const std::size_t ring = slots();
  std::vector<char> computed(ring);
  std::atomic<std::size_t> merged{0};
  std::mutex merging;
  for_each(tasks, [&](std::size_t task, std::size_t worker) {
    while (!spin_until([&] { return task < merged + ring; })) poll();
    compute(task, task % ring, worker);
    const std::lock_guard<std::mutex> lock(merging);
    computed[task % ring] = 1;
    for (; std::exchange(computed[merged % ring], 0) != 0; ++merged) merge(merged % ring);
  });
}

void Team::begin_stage(const char* name, std::size_t total) {
  stage_ = {name, 0, total};
  done_ = 0;
}

void Team::poll() {
  if (failed_.load(std::memory_order_relaxed)) throw Stopped();
  if (!execution_.progress || std::this_thread::get_id() != caller_ || Clock::now() < next_report_) return;
  stage_.done = done_;
  execution_.progress(stage_);
  next_report_ = next_report_time();
}

Execution Team::nested(std::size_t threads) {
  return {static_cast<int>(threads), [this](const Progress&) { poll(); }};
}

void Team::start_threads(std::size_t wanted) {
  threads_.reserve(wanted);  // A thread that could not be stored would end the process.
  while (threads_.size() < wanted) {
    try {
      threads_.push_back(start_thread([this, worker = threads_.size() + 1] { serve(worker); }));
    } catch (const std::exception&) {
      return;  // The system allows no more threads; those that run share the tasks.
    }
  }
}

void Team::serve(std::size_t worker) {
  std::size_t seen = 0;
  const auto has_news = [&] { return loop_number_ != seen; };
  while (true) {
    spin_until(has_news);
    std::unique_lock<std::mutex> lock(mutex_);
    loop_opened_.wait(lock, has_news);
    if (closing_) return;
    seen = loop_number_;
    if (body_ == nullptr) continue;  // The others finished the loop before this worker woke.
    ++busy_workers_;
    lock.unlock();
    take_tasks(worker);
    lock.lock();
    if (--busy_workers_ == 0) worker_left_.notify_one();
  }
}

void Team::take_tasks(std::size_t worker) {
  try {
    for (std::size_t task = next_task_++; task < tasks_; task = next_task_++) {
      (*body_)(task, worker);
      poll();
    }
  } catch (...) {
    record_failure();
  }
}

void Team::await_workers() {
  const auto all_left = [&] { return busy_workers_ == 0; };
  spin_until(all_left);
  std::unique_lock<std::mutex> lock(mutex_);
  while (!worker_left_.wait_for(lock, kReportInterval / 5, all_left)) {
    lock.unlock();
    try {
      poll();
    } catch (...) {
      record_failure();
    }
    lock.lock();
  }
  body_ = nullptr;
}

void Team::record_failure() {
  const std::lock_guard<std::mutex> lock(mutex_);
  if (!failure_) failure_ = std::current_exception();
  failed_ = true;
}

}  // namespace covey
