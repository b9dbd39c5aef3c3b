#pragma once

#include "vpipe/frame.hpp"

namespace vpipe::h264 {

/// A row of Table A-1.
struct Level {
  int idc;
  int max_mbs_per_second;
  int max_frame_mbs;
  int max_dpb_mbs;
  int max_vertical_mv;  ///< In pixels: vectors lie in [-max, max).
};

bool fits_a_level(int width, int height);

/// The lowest level that allows the format's size and rate, and `stored_frames`; the highest if none allows
/// the rate. A fixed QP bounds no bitrate, so the levels' bitrate limits play no part.
Level choose_level(const VideoFormat& format, int stored_frames);

}  // namespace vpipe::h264
