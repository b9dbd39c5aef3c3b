#pragma once

#include "src/image/gather_job.hpp"
#include "src/image/pixel_layout.hpp"

namespace vpipe {

/// Whether frames of `format` must be gathered before they are converted.
bool needs_gathering(const FrameFormat& format);

/// The format that such frames have once they are gathered for a stream of `video`.
FrameFormat gathered(const FrameFormat& format, const VideoFormat& video);

/// `to` has the planes of `gathered(format, video)`.
GatherJob gather_job(const Planes& from, const FrameFormat& format, const VideoFormat& video,
                     const MutablePlanes& to);

/// `FrameStats::clipped`, if `count` samples of a frame of `format` were clipped.
std::optional<double> clipped_share(const FrameFormat& format, std::int64_t count);

namespace cpu {

/// Returns how many samples were clipped.
std::int64_t gather(const GatherJob& job);

}  // namespace cpu
}  // namespace vpipe
