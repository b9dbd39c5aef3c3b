#pragma once

#include "src/h264/tools.hpp"
#include "vpipe/frame.hpp"

namespace vpipe::h264 {

/// A row of Table A-1.
struct Level {
  int idc;
  int max_mbs_per_second;
  int max_frame_mbs;
  int max_dpb_mbs;
  int max_vertical_mv;  ///< In pixels: vectors lie in [-max, max).
  // In thousands of bits, or in High profile of 1,250.
  int max_bitrate;
  int max_cpb;
  int min_compression;
  int slice_rate;  ///< From Table A-4; 0 if slices are not limited.

  /// A.3.1: the most bits of a picture that is decoded `seconds` after the one before, or with 0 of the
  /// first.
  [[nodiscard]] int largest_picture(int macroblocks, double seconds) const;
};

bool fits_a_level(int width, int height);

/// The lowest level that allows the format's size and rate, and the stored frames, slices and cap of `tools`;
/// the highest if none does. With no cap, an average bitrate counts in its place.
Level choose_level(const VideoFormat& format, const Tools& tools);

/// Throws `UsageError` if no level stores as many pictures of this size as `recovery_frames` need.
void require_room_to_recover(const VideoFormat& format, const Tools& tools);

}  // namespace vpipe::h264
