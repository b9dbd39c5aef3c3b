#pragma once

#include "io/base/ffmpeg.hpp"

namespace vpipe::io {

/// An encoder that follows timestamps writes their unit into its SPS, where a player of the raw stream takes
/// it for the frame rate. This puts `frame_rate` there instead. A packet with no such SPS is left alone.
void state_frame_rate(Owned<AVPacket>& packet, AVRational time_base, AVRational frame_rate);

}  // namespace vpipe::io
