#pragma once

#include "ffmpeg.hpp"
#include "read/demuxer.hpp"

namespace vpipe::io {

/// Logs each thing that a video which starts with `first` has, and 8-bit 4:2:0 H.264 will not.
void log_losses(const Demuxer& demuxer, const AVFrame& first);

}  // namespace vpipe::io
