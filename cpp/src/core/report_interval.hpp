#pragma once

#include <chrono>

namespace covey {

constexpr std::chrono::milliseconds kReportInterval{50};

/// For tests: every poll on a calling thread reports progress, so that a call can be stopped at any of them.
void set_reports_at_every_poll(bool on);

}  // namespace covey
