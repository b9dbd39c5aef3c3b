// Durations are in microseconds. A moment or a deadline is a reading of the steady clock, which V4L2 uses
// too.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>

#include "vpipe/error.hpp"

namespace vpipe::io {

inline constexpr std::int64_t kMillisecond = 1000;
inline constexpr std::int64_t kSecond = 1'000'000;
inline constexpr std::int64_t kForever = 1'000'000'000 * kSecond;

[[nodiscard]] inline std::int64_t now_us() {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::microseconds>(now).count();
}

/// Returns a moment as microseconds since 1970, by the system's clock as it is set now.
[[nodiscard]] inline std::int64_t wall_time_of(std::int64_t moment) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::microseconds>(now).count() - (now_us() - moment);
}

[[nodiscard]] inline std::int64_t to_microseconds(double seconds) {
  return std::llround(std::min<double>(seconds * kSecond, kForever));
}

[[nodiscard]] inline std::chrono::steady_clock::time_point time_point_of(std::int64_t moment) {
  return std::chrono::steady_clock::time_point(std::chrono::microseconds(moment));
}

/// Throws `UsageError` unless `seconds` is positive. The comparison is written so that NaN fails it.
inline void require_timeout(double seconds) {
  if (!(seconds > 0)) throw UsageError("the timeout must be more than 0 seconds");
}

}  // namespace vpipe::io
