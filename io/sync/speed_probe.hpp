#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "io/sync/line_fit.hpp"

namespace vpipe::io {

/// A packet's timestamp and the moment of its arrival, in microseconds.
struct PacketTimes {
  int track;  ///< `kVideo` or `kAudio`.
  std::int64_t timestamp;
  std::int64_t arrival;
  std::int64_t duration = 0;  ///< The duration of an audio packet's samples, or 0 if it is unknown.
};

/// How long a microsecond of each track's timestamps really lasts.
using ClockScales = std::array<double, 2>;

/// Whether audio's timestamps take steps as long as its packets, so that its samples bear them out.
[[nodiscard]] bool counts_its_samples(double step, std::int64_t duration);

/// Finds from a source's first packets whether one of its clocks is far off, as when it counts in the wrong
/// unit. That must be known before the first frame, since the encoder needs the frame rate.
class SpeedProbe {
 public:
  /// Returns false once the probe has seen enough: after 0.2 s of a source that keeps time, and else usually
  /// 2 s.
  bool add(const PacketTimes& packet);

  struct Result {
    ClockScales scales{1, 1};
    std::optional<double> frame_rate{};  ///< The true frame rate, if the video's scale is not 1.
    double audio_stamp_speed = 1;        ///< The speed of the audio's timestamps against its samples.
  };

  /// Both scales are 1 unless what it has seen proves otherwise.
  [[nodiscard]] Result result() const;

  /// Returns, for each packet so far, when it would have come if none had waited in a buffer.
  [[nodiscard]] std::vector<std::int64_t> prompt_arrivals(const ClockScales& scales) const;

 private:
  struct TrackState {
    std::vector<PacketTimes> packets;
    /// Indexes the last of each group of packets that came together, which has waited least.
    std::vector<std::size_t> freshest;
    bool keeps_time = false;
  };

  static void look_for_real_time(TrackState& state);
  [[nodiscard]] static std::vector<double> steps_of(const TrackState& state);
  [[nodiscard]] static LineFit fit(const TrackState& state);

  std::array<TrackState, 2> tracks_;
  std::vector<int> order_;  ///< The packets' tracks.
  std::optional<std::int64_t> began_;
  bool is_complete_ = false;
};

}  // namespace vpipe::io
