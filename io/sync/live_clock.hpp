#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

#include "io/base/time.hpp"
#include "io/sync/clock_follower.hpp"
#include "io/sync/speed_probe.hpp"

namespace vpipe::io {

/// Puts a live source's video and audio on one timeline that runs through all its connections.
///
/// The timeline follows the source's timestamps. Where those step, or a connection ends, it goes on by the
/// time that has really passed; and a track takes the step that the other took, so that they stay in sync.
/// Where they drift, the audio's clock is mapped onto the video's, and the video's onto ours.
class LiveClock {
 public:
  /// Starts on a new connection, whose frames are really `period` apart. Unless its packets are sent
  /// `as_taken`, their arrivals say nothing of the speeds of its clocks.
  void restart(std::int64_t period, const ClockScales& scales = {1, 1}, bool as_taken = true);

  struct Place {
    std::int64_t time;
    double scale;       ///< How long a microsecond of the timestamps lasts on the timeline there.
    bool follows_step;  ///< The track starts here, or its clock has stepped.
  };

  Place place(const PacketTimes& packet);

  /// Returns how many times too fast a track's clock runs: the video's against the steady clock, and the
  /// audio's against the timeline. Returns nothing as long as the track's timestamps are believed.
  [[nodiscard]] std::optional<double> wrong_speed(int track) const;

  /// Returns the moment at which a frame of that `time` would have come with the least recent delay. That
  /// takes out the network's jitter, and follows the drift of the source's clock. Any thread may call it.
  [[nodiscard]] std::int64_t capture_of(std::int64_t time) const { return time + least_delay_; }

 private:
  /// A packet's `source` time is its scaled timestamp plus the `offset`, which closes up the steps.
  struct TrackState {
    std::optional<std::int64_t> offset{};
    std::optional<ClockFollower> follower{};
    std::optional<ClockReading> promptest{};  ///< The packet with the least delay since the last reading.
    std::int64_t source = 0;  ///< This and `arrival` are the times of the track's last packet.
    std::int64_t arrival = 0;
    std::int64_t step = 0;  ///< The step in `source` that led to the last packet.
  };

  [[nodiscard]] std::int64_t time_of(int track, std::int64_t source) const;
  [[nodiscard]] double scale_of(int track) const;
  [[nodiscard]] bool steps(int track, std::int64_t timestamp, std::int64_t arrival) const;
  void take_step(int track, std::int64_t timestamp, std::int64_t arrival);
  void measure(const PacketTimes& packet, std::int64_t source);
  void read_clocks(std::int64_t arrival);
  void note_delay(std::int64_t delay, std::int64_t arrival);

  std::int64_t period_ = 0;
  ClockScales scales_{1, 1};
  bool as_taken_ = true;
  std::array<TrackState, 2> tracks_{};

  /// What has come since the clocks were last read.
  struct Interval {
    std::int64_t start = 0;
    int frames = 0;
    std::int64_t longest_frame = 0;
  };
  Interval interval_;
  bool counts_samples_ = true;  ///< The audio's timestamps advance by its samples.

  struct Latest {
    std::int64_t time;
    std::int64_t arrival;
  };
  std::optional<Latest> latest_;  ///< The packet of either track that is furthest on.
  /// The least delay in the last window, and in this one.
  std::array<std::int64_t, 2> delays_{kForever, kForever};
  std::int64_t window_end_ = 0;
  std::atomic<std::int64_t> least_delay_ = 0;
};

}  // namespace vpipe::io
