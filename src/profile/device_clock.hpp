#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "src/base/clock.hpp"

namespace vpipe {

/// Puts a GPU's clock on the host's. A flag is seen some time after it was set, so the least difference
/// between the two moments is the best estimate; it errs late, by the quickest poll.
class DeviceClock {
 public:
  /// A batch whose first kernel was launched after `issued` ran from `begin_ns` to `end_ns`, and was then
  /// `seen`.
  void observe(Clock::time_point issued, std::int64_t begin_ns, std::int64_t end_ns, Clock::time_point seen) {
    const Clock::duration most = seen.time_since_epoch() - std::chrono::nanoseconds(end_ns);
    const Clock::duration least = issued.time_since_epoch() - std::chrono::nanoseconds(begin_ns);
    const Clock::duration drifted = last_seen_ ? offset_ + (seen - *last_seen_) / kDriftDivisor : most;
    offset_ = drifted < least ? most : std::min(drifted, most);  // Under `least`, a clock was set.
    last_seen_ = seen;
  }

  [[nodiscard]] Clock::time_point to_host(std::int64_t device_ns) const {
    return Clock::time_point(std::chrono::nanoseconds(device_ns) + offset_);
  }

 private:
  /// An estimate ages by 100 parts in a million, which is more than two crystals differ.
  static constexpr int kDriftDivisor = 10'000;

  Clock::duration offset_{};
  std::optional<Clock::time_point> last_seen_;
};

}  // namespace vpipe
