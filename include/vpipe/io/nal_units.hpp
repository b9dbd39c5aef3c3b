#pragma once

#include <cstdint>
#include <span>

#include "vpipe/c/export.h"

namespace vpipe::io {

/// Walks the NAL units of an H.264 or HEVC packet.
class VPIPE_API NalUnits {
 public:
  /// Each unit is preceded by its length in `length_bytes` bytes, as in MP4. If that is 0, each is preceded
  /// by a start code, as in Annex B. `packet` must outlive the walk.
  NalUnits(std::span<const std::uint8_t> packet, int length_bytes)
      : rest_(packet), length_bytes_(length_bytes) {}

  /// Returns the next unit, which is empty at the end or where the packet is damaged.
  std::span<const std::uint8_t> next();

  /// Returns the bytes after the unit that `next` gave last.
  [[nodiscard]] std::span<const std::uint8_t> rest() const { return rest_; }

 private:
  std::span<const std::uint8_t> rest_;
  std::size_t length_bytes_;
};

}  // namespace vpipe::io
