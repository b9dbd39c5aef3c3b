#pragma once

#include "io/base/ffmpeg.hpp"

namespace vpipe::io {

/// Makes a demuxer that is not yet open find the end of two inputs that state none. FFmpeg would wait for
/// ever on a local playlist that has no end tag, and takes the end of a download of no length for an error.
void hook_io(AVFormatContext& demuxer);

}  // namespace vpipe::io
