// What the process may use: CPUs and memory.
#pragma once

#include <cstddef>
#include <string>

namespace covey {

/// The number of threads that `Execution::threads` stands for.
std::size_t resolve_threads(int requested);

/// Whether the process can have that many bytes.
bool fits_in_memory(double bytes);

/// Throws TooLarge if `bytes` exceeds the memory that the process can have. The message reads
/// "<job> needs 80.0 GB of memory, but this process can have 16.0 GB. <advice>".
void require_memory(double bytes, const std::string& job, const std::string& advice);

/// The same for the output of a call.
void require_room_for_result(double bytes);

}  // namespace covey
