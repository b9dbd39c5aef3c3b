// FFmpeg's decoder of TIFF stops at a strip that it cannot read, as when it is compressed as JPEG, and gives
// the frame with no sign of that. Its strict mode is no help, since that refuses every tag that it does not
// know. So a frame's last row is marked, and a mark that is still there shows that the frame is unfinished.
#pragma once

#include "ffmpeg.hpp"

namespace vpipe::io {

/// A codec context's `get_buffer2`.
int get_marked_buffer(AVCodecContext* context, AVFrame* frame, int flags);

[[nodiscard]] bool is_unfinished_tiff(const AVFrame& frame);

}  // namespace vpipe::io
