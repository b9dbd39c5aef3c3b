#pragma once

#include "src/hevc/tools.hpp"
#include "vpipe/frame.hpp"

namespace vpipe::hevc {

/// One tier of a level, from Tables A.8 and A.9.
struct Level {
  int number;  ///< Ten times the level.
  bool high_tier;
  std::int64_t max_picture_samples;
  std::int64_t max_samples_per_second;
  // MaxBR and MaxCPB count units of 1,000 bits in the Main profiles.
  int max_bitrate;
  int max_cpb;
  int min_compression;

  /// A.4.2: the most bits of a picture that is decoded `seconds` after the one before. For the first picture,
  /// `seconds` is 0.
  [[nodiscard]] int largest_picture(const VideoFormat& format, double seconds) const;
};

bool is_level(int number);

/// The lowest level that allows the format's size and rate, and the DPB and VBV of `tools`; or the highest if
/// none does. The High tier comes only where no level for pictures of that size has room in its Main tier.
/// With no VBV, an average bitrate counts in its place. If `tools` names a level, it is that one, or a
/// `UsageError` if that is too low.
Level choose_level(const VideoFormat& format, const Tools& tools);

/// Throws `UsageError` if no level's DPB holds as many pictures of this size as `recovery_frames` need.
void require_room_to_recover(const VideoFormat& format, const Tools& tools);

}  // namespace vpipe::hevc
