// The SEI messages that say when a picture is decoded and shown (D.1.2 and D.1.3).
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "bindings/nvenc/api/versions.hpp"

namespace vpipe::nvenc {

struct Timing {
  /// Both count a clock of 90 kHz.
  struct BufferingPeriod {
    std::uint32_t initial_delay;
    std::uint32_t offset;
  };
  /// Both count ticks, of which a frame has two.
  struct Delays {
    std::uint32_t cpb_removal;
    std::uint32_t dpb_output;
  };

  // A stream with no HRD parameters has neither of these.
  std::optional<BufferingPeriod> period{};
  std::optional<Delays> delays{};
  std::optional<TimeCode> time_code{};
};

/// Appends the escaped payload of an SEI NAL unit.
void append_timing(const Timing& timing, std::vector<std::uint8_t>& out);

}  // namespace vpipe::nvenc
