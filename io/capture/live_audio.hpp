#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "io/base/bounded_queue.hpp"
#include "io/mux/aac_track.hpp"
#include "io/sync/audio_stretcher.hpp"

namespace vpipe::io {

/// A feed's audio, as one track of AAC whatever its connections bring. Short gaps become silence, so that
/// even a player which ignores timestamps stays in sync.
class LiveAudio {
 public:
  explicit LiveAudio(std::string input) : input_(std::move(input)) {}

  // The source's thread.

  /// What `write` gets from now on.
  void begin(const Track& track);
  /// Its times are on the feed's timeline. With a `timing`, it is stretched to keep to them. False if it does
  /// not decode.
  bool write(AVPacket& packet, std::optional<AudioTiming> timing = {});
  /// Gives up the last frames, which the codecs hold.
  void finish();

  // Any thread.

  /// Null until there is a track; then it never changes.
  [[nodiscard]] const AVCodecParameters* parameters() const;
  /// The oldest packet, if it starts before `until`; else null.
  Owned<AVPacket> take(std::int64_t until);

 private:
  void stretch(AVFrame& frame);
  void keep(const AVPacket& packet);

  std::string input_;
  AudioStretcher stretcher_;
  std::optional<AudioTiming> timing_;  ///< Of the packet that is being decoded.
  std::unique_ptr<AacWriter> writer_;
  bool is_decodable_ = true;
  bool said_damage_ = false;

  mutable std::mutex mutex_;
  Owned<AVCodecParameters> parameters_;
  BoundedQueue<Owned<AVPacket>> packets_{1024};  ///< It holds about 20 s, for a video that stands still.
};

}  // namespace vpipe::io
