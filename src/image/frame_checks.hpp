#pragma once

#include <array>

#include "vpipe/directions.hpp"

namespace vpipe {

/// For messages, by a plane's index.
inline constexpr std::array kPlaneNames{"plane 0 of the frame", "plane 1 of the frame",
                                        "plane 2 of the frame", "the frame's plane of alpha"};

/// Throws `UsageError` for a frame whose format is out of range, or whose planes cannot hold it. Pointers to
/// the device are for the backend to check.
void check_frame(const Frame& frame, const VideoFormat& video);

/// Throws `UsageError` for directions that do not fit a picture of `video`.
void check_directions(const Directions& directions, const VideoFormat& video);

}  // namespace vpipe
