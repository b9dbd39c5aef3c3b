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
  // MaxBR and MaxCPB count units of 1,000 bits, or of 1,250 in High profile.
  int max_bitrate;
  int max_cpb;
  int min_compression;
  int slice_rate;  ///< From Table A-4; 0 if slices are not limited.

  /// A.3.1: the most bits of a picture that is decoded `seconds` after the one before. For the first picture,
  /// `seconds` is 0.
  [[nodiscard]] int largest_picture(int macroblocks, double seconds) const;
};

bool is_level(int idc);

bool fits_a_level(int width, int height);

/// The lowest level that allows the format's size and rate, and the DPB, slices and VBV of `tools`; or the
/// highest if none does. With no VBV, an average bitrate counts in its place. If `tools` names a level, it is
/// that one, or a `UsageError` if that is lower.
Level choose_level(const VideoFormat& format, const Tools& tools);

/// Throws `UsageError` if no level's DPB holds as many pictures of this size as `recovery_frames` need.
void require_room_to_recover(const VideoFormat& format, const Tools& tools);

}  // namespace vpipe::h264
