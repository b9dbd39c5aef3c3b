#pragma once

#include <cstdint>

#include "src/base/clock.hpp"

namespace vpipe {

inline constexpr int kHost = -1;

struct Track {
  int gpu = kHost;
  int number = 0;  ///< A thread's id, or a place among its GPU's tracks.
  const char* name = "";
};

/// A slice of a track, or a point on a frame's arrow. All its names live as long as the process.
struct TraceEvent {
  enum class Kind : std::uint8_t {
    slice,
    kernel,  ///< A slice whose name is a mangled type's.
    // These lie in the slice that was recorded just before them.
    arrow_start,
    arrow_step,
    arrow_end,
  };

  Kind kind = Kind::slice;
  Track track{};
  const char* name = "";
  const char* category = "host";
  Clock::time_point begin{};
  Clock::time_point end{};
  // Each is left out if it is negative.
  int stream = -1;
  int frames = -1;
  std::int64_t frame = -1;  ///< The first of `frames`.
};

}  // namespace vpipe
