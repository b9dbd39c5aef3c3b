#pragma once

#include <array>

#include "src/image/pixel_layout.hpp"
#include "vpipe/directions.hpp"

namespace vpipe {

/// For messages, by a plane's index.
inline constexpr std::array kPlaneNames{"plane 0 of the frame", "plane 1 of the frame",
                                        "plane 2 of the frame", "the frame's plane of alpha"};

/// Throws `UsageError` for a frame whose format is out of range, or whose planes cannot hold it. Pointers to
/// the device are for the backend to check.
void check_frame(const Frame& frame, const VideoFormat& video);

/// The format in which a lossless stream reads a frame that has passed `check_frame`: 16-bit samples count as
/// the stream's own. Throws `UsageError` if the samples could not pass unchanged.
FrameFormat lossless_format(const Frame& frame, const VideoFormat& video);

/// Throws `UsageError` for a value that the frame's `lossless_format` cannot hold. The frame is on the host.
void check_depth(const Planes& planes, const FrameFormat& format);

/// Throws `UsageError` for directions that do not fit a picture of `video`.
void check_directions(const Directions& directions, const VideoFormat& video);

}  // namespace vpipe
