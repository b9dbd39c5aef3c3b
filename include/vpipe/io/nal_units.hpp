#pragma once

#include <cstdint>
#include <span>

#include "vpipe/export.h"

namespace vpipe::io {

/// Walks the NAL units of an H.264 or HEVC packet.
class VPIPE_API NalUnits {
 public:
  /// `length_bytes` precede each unit, as in MP4; with 0, a start code does.
  NalUnits(std::span<const std::uint8_t> packet, int length_bytes)
      : rest_(packet), length_bytes_(length_bytes) {}

  /// Empty at the end, or where the packet is damaged.
  std::span<const std::uint8_t> next();

  /// What follows the last unit.
  [[nodiscard]] std::span<const std::uint8_t> rest() const { return rest_; }

 private:
  std::span<const std::uint8_t> rest_;
  std::size_t length_bytes_;
};

}  // namespace vpipe::io
