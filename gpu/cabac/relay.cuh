#pragma once

#include "gpu/cabac/interval.cuh"

namespace vpipe::gpu {

/// Receives a tile's `Handover` and sends the next tile's. It waits only for an earlier tile, which a running
/// block holds.
class Relay {
 public:
  VPIPE_DEVICE Relay(Handover* handovers, int slots, int tile)
      : from_(handovers[(tile + slots - 1) % slots]),
        to_(handovers[tile % slots]),
        from_tag_((tile + kTags - 1) % kTags + 1),
        to_tag_(tile % kTags + 1) {}

  /// The state of this thread's context, or -1 if it has not come yet.
  VPIPE_DEVICE int poll_state() const {
    const int word = simt::load_relaxed(&from_.states[simt::thread()]);
    return word >> 7 == from_tag_ ? word & 127 : -1;
  }

  VPIPE_DEVICE void pass_state(int state) const {
    simt::store_relaxed(&to_.states[simt::thread()], static_cast<std::uint16_t>(to_tag_ << 7 | state));
  }

  VPIPE_DEVICE Interval await_interval() const {
    for (;; simt::spin()) {
      const std::uint64_t word = simt::load_relaxed(&from_.interval);
      if (static_cast<int>(word >> 48) == from_tag_)
        return {static_cast<int>(word >> 32 & 511), static_cast<int>(word & 0xffffffff)};
    }
  }

  VPIPE_DEVICE void pass_interval(const Interval& interval) const {
    simt::store_relaxed(&to_.interval,
                        static_cast<std::uint64_t>(to_tag_ << 16 | interval.range) << 32 | interval.position);
  }

 private:
  static constexpr int kTags = 511;

  const Handover& from_;
  Handover& to_;
  int from_tag_;
  int to_tag_;
};

}  // namespace vpipe::gpu
