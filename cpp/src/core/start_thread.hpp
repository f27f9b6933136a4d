// glibc allocates a thread's exception state when it first throws, and ends the process if it cannot. That is
// just when a thread under a memory cap throws std::bad_alloc, so the state is allocated beforehand.
#pragma once

#include <functional>
#include <thread>

namespace covey {

/// Allocates the calling thread's exception state.
void prepare_to_throw();

/// A thread that can throw. Throws std::system_error or std::bad_alloc if there is no room for one.
std::thread start_thread(std::function<void()> body);

}  // namespace covey
