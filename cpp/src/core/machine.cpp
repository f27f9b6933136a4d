#include "core/machine.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <iomanip>
#include <limits>
#include <sstream>
#include <thread>

#ifdef _WIN32
#include <windows.h>
#else
#include <sys/resource.h>
#include <unistd.h>
#endif
#ifdef __linux__
#include <sched.h>
#endif

#include "covey/errors.hpp"
#include "covey/execution.hpp"

namespace covey {
namespace {

constexpr double kUnlimited = std::numeric_limits<double>::infinity();
constexpr long kMaxThreads = 1024;
constexpr double kSmallJob = 64e6;  // bytes below which a job does not pay for reading the limits

std::atomic<int> thread_limit{0};

// The number at `position` in a container's control file. "max", -1 and a missing file mean no limit.
double cgroup_limit(const std::string& file, int position = 0) {
  std::ifstream stream("/sys/fs/cgroup/" + file);
  double value = 0;
  for (int i = 0; i <= position; ++i) stream >> value;
  return stream && value > 0 ? value : kUnlimited;
}

double cpu_quota() {
  const auto share = [](double quota, double period) { return quota == kUnlimited ? quota : quota / period; };
  return std::ceil(
      std::min(share(cgroup_limit("cpu.max"), cgroup_limit("cpu.max", 1)),
               share(cgroup_limit("cpu/cpu.cfs_quota_us"), cgroup_limit("cpu/cpu.cfs_period_us"))));
}

int usable_cpus() {
  static const double ceiling = std::min<double>(cpu_quota(), std::thread::hardware_concurrency());
  double cpus = ceiling;
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cpus = std::min<double>(cpus, CPU_COUNT(&allowed));
#endif
  return std::max(1, static_cast<int>(cpus));
}

int threads_without_limit() {
  const char* setting = std::getenv("OMP_NUM_THREADS");
  const long threads = setting != nullptr ? std::strtol(setting, nullptr, 10) : 0;
  return threads > 0 ? static_cast<int>(std::min(threads, kMaxThreads)) : usable_cpus();
}

double usable_memory() {
#ifdef _WIN32
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof status;
  return GlobalMemoryStatusEx(&status) ? static_cast<double>(status.ullTotalPhys) : kUnlimited;
#else
  rlimit address_space{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &address_space);
  return std::min({static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE)),
                   static_cast<double>(address_space.rlim_cur), cgroup_limit("memory.max"),
                   cgroup_limit("memory/memory.limit_in_bytes")});
#endif
}

}  // namespace

int default_threads() {
  const int limit = thread_limit;
  return limit > 0 ? limit : threads_without_limit();
}

void set_thread_limit(int threads) {
  // threadpoolctl ends a limit by setting the count that it read before, which must not stick as a new limit.
  thread_limit = threads == threads_without_limit() ? 0 : threads;
}

std::size_t resolve_threads(int requested) {
  if (requested == 0) requested = default_threads();
  if (requested < 0) requested += usable_cpus() + 1;
  return static_cast<std::size_t>(std::clamp<long>(requested, 1, kMaxThreads));
}

bool fits_in_memory(double bytes) { return bytes < kSmallJob || bytes <= usable_memory(); }

void require_memory(double bytes, const std::string& job, const std::string& advice) {
  if (fits_in_memory(bytes)) return;
  std::ostringstream message;
  message << std::fixed << std::setprecision(1) << job << " needs " << bytes / 1e9
          << " GB of memory, but this process can have " << usable_memory() / 1e9 << " GB. " << advice;
  throw TooLarge(message.str());
}

void require_room_for_result(double bytes) {
  if (bytes >= kSmallJob) require_memory(bytes, "The result", "Pass fewer rows at a time.");
}

}  // namespace covey
