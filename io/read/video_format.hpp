#pragma once

#include "ffmpeg.hpp"
#include "read/demuxer.hpp"
#include "vpipe/frame.hpp"

namespace vpipe::io {

/// Whether a frame's samples span 0 to 255, by its tag or by the custom of its pixel format.
[[nodiscard]] bool is_full_range(const AVFrame& frame);

/// The format that a video which starts with `first` is converted to.
[[nodiscard]] VideoFormat video_format(const Demuxer& demuxer, AVFrame& first);

/// Logs each way in which that format falls short of what a player shows.
void log_differences(const Demuxer& demuxer, const AVFrame& first, const VideoFormat& format);

[[nodiscard]] std::string size_text(int width, int height);

}  // namespace vpipe::io
