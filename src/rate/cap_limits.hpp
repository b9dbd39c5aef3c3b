#pragma once

#include <cstdint>

#include "src/coding_tools.hpp"
#include "vpipe/frame.hpp"

namespace vpipe {

/// A cap charges each packet this much more, for the delimiter that a transport stream adds.
inline constexpr int kDelimiterBits = 48;

/// Why a cap can always be held: a picture that fits at no QP is replaced by a stand-in, whose size has a
/// bound. A P or B picture's is all skips but for intra refresh's band, and a key picture's is flat grey.
class CapLimits {
 public:
  /// `tools` must have a cap. Throws `UsageError` if the stand-ins alone would break it.
  CapLimits(const VideoFormat& format, const CodingTools& tools, int gop);

  [[nodiscard]] int skipped_bits() const { return skipped_bits_; }
  [[nodiscard]] int flat_bits() const { return flat_bits_; }

  /// The fewest frames from one key picture to the next, for the buffer to hold another flat one by then.
  [[nodiscard]] int key_distance() const { return key_distance_; }

  /// What a picture must leave in the buffer, if at least `inflow` arrives before the next.
  [[nodiscard]] int reserve(int inflow) const;

 private:
  Cap cap_;
  int skipped_bits_;
  int flat_bits_;
  int key_distance_;
};

/// How many frames' bits the buffer holds.
int frames_in_buffer(const VideoFormat& format, const Cap& cap);

/// `settings`, with no more B pictures than the buffer has room to pay their anchors for, unless they say.
/// Warns if it is too small for their average.
Settings fitted_to_buffer(const VideoFormat& format, Settings settings);

}  // namespace vpipe
