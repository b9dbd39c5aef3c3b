#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "io/base/bounded_queue.hpp"
#include "io/mux/aac_track.hpp"
#include "io/sync/audio_stretcher.hpp"

namespace vpipe::io {

/// Makes a feed's audio into one track of AAC whatever its connections bring. Short gaps become silence, so
/// that even a player which ignores timestamps stays in sync.
class LiveAudio {
 public:
  explicit LiveAudio(std::string input) : input_(std::move(input)) {}

  // The source's thread calls these.

  /// Describes the packets that `write` gets from now on.
  void begin(const Track& track);
  /// Converts a packet whose times are on the feed's timeline. With a `timing`, the audio is stretched to
  /// keep to those times. Returns false if the packet does not decode.
  bool write(AVPacket& packet, std::optional<AudioTiming> timing = {});
  /// Flushes the last frames, which the codecs hold.
  void finish();

  // Any thread may call these.

  /// Returns null until there is a track. After that, the result never changes.
  [[nodiscard]] const AVCodecParameters* parameters() const;
  /// Returns the oldest packet if it starts before `until`, and otherwise null.
  Owned<AVPacket> take(std::int64_t until);

 private:
  void stretch(AVFrame& frame);
  void keep(const AVPacket& packet);

  std::string input_;
  AudioStretcher stretcher_;
  std::optional<AudioTiming> timing_;  ///< The timing of the packet that is being decoded.
  std::unique_ptr<AacWriter> writer_;
  bool is_decodable_ = true;
  bool said_damage_ = false;

  mutable std::mutex mutex_;
  Owned<AVCodecParameters> parameters_;
  BoundedQueue<Owned<AVPacket>> packets_{1024};  ///< It holds about 20 s, for a video that stands still.
};

}  // namespace vpipe::io
