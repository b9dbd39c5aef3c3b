// Where a video is cut into segments. All times are microseconds.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "vpipe/error.hpp"

namespace vpipe::io {

inline constexpr double kShortestSegmentS = 0.1;

/// Returns the number of the segment that `pts` lies in. Segments are cut, and key frames are made, where
/// that changes.
[[nodiscard]] inline std::int64_t segment_of(std::int64_t pts, std::int64_t length) {
  constexpr std::int64_t kRounding = 2000;  // Timestamps may be rounded down.
  return (pts + kRounding) / length;
}

/// Throws `UsageError` if `seconds` are too few.
[[nodiscard]] inline std::int64_t segment_length_of(double seconds) {
  if (!(seconds >= kShortestSegmentS)) throw UsageError("`segment_s` must be at least 0.1 seconds");
  return std::llround(std::min(seconds, 1e9) * 1e6);
}

}  // namespace vpipe::io
