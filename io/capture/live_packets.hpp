#pragma once

#include <array>
#include <optional>
#include <set>
#include <string>

#include "io/capture/connector.hpp"
#include "io/capture/live_audio.hpp"
#include "io/capture/probed_connection.hpp"
#include "io/sync/live_clock.hpp"

namespace vpipe::io {

/// Puts one connection's packets on the feed's timeline, passes its audio on, and says what it leaves out.
class LivePackets {
 public:
  /// What lasts from one connection of a feed to the next.
  struct History {
    LiveClock clock;
    bool keeps_time = false;  ///< A probe has found nothing wrong, so none need hold up a reconnection.
    std::array<bool, 2> said_wrong_speed{};
    std::set<std::string> said_left_out;
  };

  /// All arguments must outlive it, and only `sound` may be null. It blocks while it probes the source's
  /// clocks.
  LivePackets(Connection& connection, Connector& connector, LiveAudio* sound, History& history);

  /// Returns the true frame rate, whatever the timestamps say.
  [[nodiscard]] AVRational frame_rate() const { return frame_rate_; }

  struct Next {
    Owned<AVPacket> packet;  ///< Null at the end of standard input. If it is audio, it has been passed on.
    int damage;
  };

  /// Blocks as the connection does, and throws as it does.
  Next read();

 private:
  void begin_sound(const Track& track);
  void write_audio(AVPacket& packet, const AudioTiming& timing);
  void pace(const AVPacket& frame);
  void say_left_out(const std::vector<Track>& tracks);
  void say_wrong_speed(int track);

  ProbedConnection connection_;
  Connector& connector_;
  LiveAudio* sound_;
  History& history_;
  AVRational frame_rate_;
  double audio_stamp_speed_ = 1;
  bool comes_in_lumps_;
  std::optional<std::int64_t> start_;  ///< The moment of time 0, for a source that we must pace.
  bool has_sound_begun_ = false;
  std::optional<std::int64_t> last_whole_sound_;
};

}  // namespace vpipe::io
