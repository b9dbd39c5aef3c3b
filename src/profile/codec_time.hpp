#pragma once

#include <optional>
#include <vector>

#include "src/profile/idle.hpp"

namespace vpipe {

/// Accounts for the time of the thread that runs a `Codec`, from its first frame on. Each call closes the
/// time since the last.
class CodecTime {
 public:
  /// The thread has been waiting for this frame.
  void waited(const Waits& frame) {
    const auto now = Clock::now();
    if (!begin_) begin_ = mark_ = now;
    charge_gap(mark_, now, frame, IdleCause::dependency, idle_);
    mark_ = now;
  }

  /// The caller has been busy with a packet.
  void lent() {
    const auto now = Clock::now();
    charge_gap(mark_, now, {}, IdleCause::output, idle_);
    mark_ = now;
  }

  /// The codec has been running.
  void worked() {
    if (!begin_) return;
    mark_ = Clock::now();
    account("cpu", *begin_, mark_, idle_);
    idle_.clear();
    begin_ = mark_;
  }

 private:
  std::optional<Clock::time_point> begin_;  ///< The start of the time that has not been accounted for.
  Clock::time_point mark_;
  std::vector<IdleStretch> idle_;
};

}  // namespace vpipe
