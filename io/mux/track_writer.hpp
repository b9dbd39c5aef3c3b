#pragma once

#include <functional>
#include <memory>
#include <string>

#include "io/extras/extras.hpp"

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

  /// Returns false if the packet is damaged.
  virtual bool write(AVPacket& packet, const Emit& emit) = 0;

  virtual void finish(const Emit& /*emit*/) {}
};

void log_damage(const std::string& input, const Track& track);

/// Opens a decoder for packets whose times are microseconds. Returns null if it does not open.
[[nodiscard]] Owned<AVCodecContext> open_track_decoder(const Track& track);

}  // namespace vpipe::io
