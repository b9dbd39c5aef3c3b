#pragma once

// A device's idle gap is explained by the work that ended it: by what that work was waiting for, and until
// when.

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "src/base/clock.hpp"
#include "vpipe/time_use.hpp"

namespace vpipe {

/// Until when some work waited for each thing, in the order in which it needs them.
struct Waits {
  Clock::time_point output{};      ///< For a packet to be released, which made room.
  Clock::time_point input{};       ///< For the caller to hand over a frame, or to say that none follows.
  Clock::time_point upload{};      ///< For the frame to be copied into its slot.
  Clock::time_point submission{};  ///< For the control thread to launch it.

  [[nodiscard]] Clock::time_point ready() const { return std::max({output, input, upload}); }
};

struct IdleStretch {
  Clock::time_point begin;
  Clock::time_point end;
  IdleCause cause;
};

/// Appends stretches that tile the gap from `begin` to `end`. What follows the last wait is charged to
/// `rest`.
inline void charge_gap(Clock::time_point begin, Clock::time_point end, const Waits& waits, IdleCause rest,
                       std::vector<IdleStretch>& stretches) {
  const auto charge = [&](Clock::time_point until, IdleCause cause) {
    until = std::min(until, end);
    if (until <= begin) return;
    if (!stretches.empty() && stretches.back().end == begin && stretches.back().cause == cause) {
      stretches.back().end = until;
    } else {
      stretches.push_back({begin, until, cause});
    }
    begin = until;
  };
  charge(waits.output, IdleCause::output);
  charge(waits.input, IdleCause::input);
  charge(waits.upload, IdleCause::upload);
  charge(waits.submission, IdleCause::submission);
  charge(end, rest);
}

/// Tells every `TimeMeter` that `device` was busy from `begin` to `end`, but for `idle`, which is in order.
void account(const std::string& device, Clock::time_point begin, Clock::time_point end,
             std::span<const IdleStretch> idle);

}  // namespace vpipe
