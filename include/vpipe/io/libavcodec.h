#pragma once

#include "vpipe/c/encoder.h"

// NOLINTBEGIN(modernize-*)
#ifdef __cplusplus
extern "C" {
#endif

/// Returns libavcodec's encoders, for `vpipe_encoder_open_codec`. For H.264, the name "auto" is libx264, or
/// else libopenh264. For HEVC it is libx265.
VPIPE_API const vpipe_codecs* vpipe_io_libavcodec(void);

/// Sends FFmpeg's log, for the whole process, to vpipe's in place of stderr. Call it before any thread uses
/// FFmpeg.
VPIPE_API void vpipe_io_capture_ffmpeg_log(void);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*)
