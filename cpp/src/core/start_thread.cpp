#include "core/start_thread.hpp"

#include <atomic>
#include <exception>
#include <memory>
#include <new>
#include <utility>

#ifdef __linux__
#include <sys/mman.h>
#include <sys/resource.h>
#endif

namespace covey {

void prepare_to_throw() { [[maybe_unused]] const volatile int in_flight = std::uncaught_exceptions(); }

std::thread start_thread(std::function<void()> body) {
#ifdef __linux__
  if (rlimit cap{}; getrlimit(RLIMIT_AS, &cap) == 0 && cap.rlim_cur != RLIM_INFINITY) {
    // Some address space is held back from the thread's stack, and then left to the thread until it is ready.
    constexpr std::size_t kSpareBytes = 1 << 20;
    void* mapped = mmap(nullptr, kSpareBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) throw std::bad_alloc();
    std::unique_ptr<void, void (*)(void*)> spare(mapped, [](void* memory) { munmap(memory, kSpareBytes); });
    std::atomic<bool> is_threads_turn{false};
    std::thread thread([&is_threads_turn, work = std::move(body)] {
      while (!is_threads_turn) std::this_thread::yield();
      prepare_to_throw();
      is_threads_turn = false;
      work();
    });
    spare.reset();
    is_threads_turn = true;
    while (is_threads_turn) std::this_thread::yield();
    return thread;
  }
#endif
  return std::thread(std::move(body));
}

}  // namespace covey
