#pragma once

#include <cstdint>

#include "src/plan/coding_tools.hpp"
#include "src/plan/syntax.hpp"
#include "vpipe/frame.hpp"

namespace vpipe {

/// These limits are why the VBV can always be held. A picture that fits at no QP is replaced by a fallback
/// whose size has a bound, and the buffer always keeps room for the fallbacks that may follow.
class VbvLimits {
 public:
  /// `settings` must have a VBV. Throws `UsageError` if the fallbacks alone would break it.
  VbvLimits(const VideoFormat& format, const Settings& settings, const FallbackBits& fallback);

  [[nodiscard]] int skipped_bits() const { return skipped_bits_; }
  [[nodiscard]] int flat_bits() const { return flat_bits_; }

  /// The fewest frames from one key picture to the next, for the buffer to hold another flat one by then.
  [[nodiscard]] int key_distance() const { return key_distance_; }

  /// What a picture must leave in the buffer, if at least `inflow` arrives before the next.
  [[nodiscard]] int reserve(int inflow) const;

 private:
  Cap vbv_;
  int skipped_bits_;
  int flat_bits_;
  int key_distance_;
};

/// How many frames' bits the VBV buffer holds.
int frames_in_buffer(const VideoFormat& format, const Cap& vbv);

/// Unless `settings` name a number of B pictures, limits it so that the VBV buffer can pay for their anchors.
Settings fitted_to_buffer(const VideoFormat& format, Settings settings);

/// Warns if the buffer is too small for the average bitrate.
void warn_of_small_buffer(const VideoFormat& format, const Settings& settings);

}  // namespace vpipe
