#pragma once

#include <functional>
#include <memory>
#include <string>

#include "io/extras/extras.hpp"
#include "io/mux/container.hpp"
#include "vpipe/io/writer.hpp"

namespace vpipe::io {

/// Turns an audio or subtitle track's packets into the output's. All times are the output's microseconds.
class TrackWriter {
 public:
  using Emit = std::function<void(AVPacket&)>;

  TrackWriter() = default;
  TrackWriter(const TrackWriter&) = delete;
  TrackWriter& operator=(const TrackWriter&) = delete;
  virtual ~TrackWriter() = default;

  /// Describes what it emits.
  virtual void describe(AVCodecParameters& parameters) const = 0;

  /// False if the packet is damaged.
  virtual bool write(AVPacket& packet, const Emit& emit) = 0;

  virtual void finish(const Emit& /*emit*/) {}
};

class AacWriter : public TrackWriter {
 public:
  /// May replace a decoded frame, whose time is in microseconds, even by one with no samples.
  using Prepare = std::function<void(AVFrame&)>;

  /// Goes on with another track's packets, of any format. False if this FFmpeg cannot decode them.
  virtual bool switch_to(const Track& track) = 0;
};

/// Copies the track, or converts it and logs that; null if it can do neither. `input` is for messages.
[[nodiscard]] std::unique_ptr<TrackWriter> open_track(const Track& track, const std::string& input,
                                                      const Container& container, Audio audio);

// Each is null if this FFmpeg cannot decode the track or lacks the encoder.
[[nodiscard]] std::unique_ptr<AacWriter> open_aac_track(const Track& track, const std::string& input,
                                                        AacWriter::Prepare prepare = {});
[[nodiscard]] std::unique_ptr<TrackWriter> open_text_track(const Track& track, AVCodecID codec);

void log_damage(const std::string& input, const Track& track);

/// For packets whose times are microseconds; null if it does not open.
[[nodiscard]] Owned<AVCodecContext> open_track_decoder(const Track& track);

}  // namespace vpipe::io
