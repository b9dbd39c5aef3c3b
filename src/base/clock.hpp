#pragma once

#include <chrono>

namespace vpipe {

using Clock = std::chrono::steady_clock;

inline double microseconds(Clock::duration duration) {
  return std::chrono::duration<double, std::micro>(duration).count();
}

// Deadlines.
inline constexpr Clock::time_point kAtOnce{};
inline constexpr Clock::time_point kNever = Clock::time_point::max();

/// A limit that is too long to add to the clock counts as no limit.
inline Clock::time_point deadline_after(std::chrono::microseconds limit) {
  if (limit.count() <= 0) return Clock::now();
  return limit > std::chrono::hours(1'000'000) ? kNever : Clock::now() + limit;
}

}  // namespace vpipe
