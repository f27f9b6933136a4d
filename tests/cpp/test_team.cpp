#include <doctest/doctest.h>

#include <numeric>
#include <stdexcept>
#include <string>

#include "core/machine.hpp"
#include "core/team.hpp"

using covey::Team;
using std::size_t;

TEST_CASE("a team runs each task once, and never gives one worker two at a time") {
  for (const int threads : {1, 2, 7}) {
    Team team({threads, {}});
    for (size_t tasks = 0; tasks < 60; ++tasks) {
      std::vector<int> runs(tasks);
      std::vector<std::atomic<bool>> busy(team.size());
      team.for_each(tasks, [&](size_t task, size_t worker) {
        runs[task] += busy.at(worker).exchange(true) ? 100 : 1;
        busy[worker] = false;
      });
      CHECK(runs == std::vector<int>(tasks, 1));
    }
  }
}

TEST_CASE("reduce merges in task order, however long each task takes") {
  Team team({4, {}});
  std::vector<size_t> slots(team.slots());
  std::vector<size_t> merged;
  team.reduce(
      100,
      [&](size_t task, size_t slot, size_t) {
        slots[slot] = task;
        if (task % 25 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(2));
      },
      [&](size_t slot) { merged.push_back(slots[slot]); });
  std::vector<size_t> in_order(100);
  std::iota(in_order.begin(), in_order.end(), 0);
  CHECK(merged == in_order);
}

TEST_CASE("a sum has the same bits for any thread count") {
  const auto harmonic = [](int threads) {
    return Team({threads, {}}).sum({10001, 7}, [](size_t begin, size_t end, size_t) {
      double sum = 0;
      for (size_t i = begin; i < end; ++i) sum += 1 / static_cast<double>(i + 1);
      return sum;
    });
  };
  CHECK(harmonic(1) == doctest::Approx(9.787706));
  CHECK(harmonic(1) == harmonic(6));
}

TEST_CASE("a task's exception reaches the caller, and the team stays usable") {
  Team team({3, {}});
  const auto fail = [](size_t task, auto...) {
    if (task == 5) throw std::domain_error("task 5");
  };
  CHECK_THROWS_AS(team.for_each(100, fail), std::domain_error);
  CHECK_THROWS_AS(team.reduce(100, fail, [](size_t) {}), std::domain_error);
  CHECK_THROWS_AS(team.reduce(100, [](auto...) {}, [&](size_t) { fail(5); }), std::domain_error);
  CHECK(team.sum({10, 1}, [](auto...) { return 1.0; }) == 10);
}

TEST_CASE("progress comes on the calling thread, and throwing from it stops nested teams too") {
  const std::thread::id caller = std::this_thread::get_id();
  std::string seen;
  Team team({3, [&](const covey::Progress& progress) {
               CHECK((std::this_thread::get_id() == caller));
               seen = progress.stage + std::to_string(progress.done) + "/" + std::to_string(progress.total);
               throw std::domain_error("stop");
             }});
  team.begin_stage("waiting ", 9);
  team.advance(2);
  const auto never_ends = [&](size_t, size_t) {
    Team inner(team.nested(1));
    while (true) inner.poll();
  };
  CHECK_THROWS_AS(team.for_each(3, never_ends), std::domain_error);
  CHECK(seen == "waiting 2/9");
}

TEST_CASE("a request for threads beats the limit, which beats the default") {
  const int usual = covey::default_threads();
  covey::set_thread_limit(usual + 3);
  CHECK(covey::resolve_threads(0) == usual + 3);
  CHECK(covey::resolve_threads(2) == 2);
  covey::set_thread_limit(0);
  CHECK(covey::resolve_threads(0) == usual);
  CHECK(covey::resolve_threads(-100000) == 1);
}
