#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

#include "live/watchdog.hpp"

namespace vpipe::io {

/// Puts a live source's video and audio on one timeline that runs through all its connections.
///
/// The timeline follows the source's timestamps. Where those step, or a connection ends, it goes on by the
/// time that has really passed; and a track takes the step that the other took, so that they stay in sync.
class LiveClock {
 public:
  /// A new connection follows, whose frames are `period` apart.
  void restart(std::int64_t period);

  /// What to add to a packet's times. `track` is `kVideo` or `kAudio`, and `arrival` a moment on our clock.
  std::int64_t offset_for(int track, std::int64_t timestamp, std::int64_t arrival);

  /// From any thread: the moment at which a frame of that `time` would have come with the least delay that
  /// any has had of late. That takes out the network's jitter, and follows the drift of the source's clock.
  [[nodiscard]] std::int64_t capture_of(std::int64_t time) const { return time + least_delay_; }

 private:
  struct Lane {
    std::optional<std::int64_t> offset{};
    std::int64_t time = 0;  ///< Of its last packet.
    std::int64_t arrival = 0;
  };

  [[nodiscard]] bool steps(const Lane& lane, std::int64_t timestamp, std::int64_t arrival) const;
  void note_delay(std::int64_t delay, std::int64_t arrival);

  std::int64_t period_ = 0;
  std::array<Lane, 2> lanes_{};
  std::optional<Lane> latest_;  ///< The packet of either track that is furthest on.
  std::array<std::int64_t, 2> delays_{kForever, kForever};  ///< The least in the last window, and in this.
  std::int64_t window_end_ = 0;
  std::atomic<std::int64_t> least_delay_ = 0;
};

}  // namespace vpipe::io
