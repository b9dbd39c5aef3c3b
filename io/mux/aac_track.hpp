#pragma once

#include <functional>
#include <memory>
#include <string>

#include "io/mux/track_writer.hpp"

namespace vpipe::io {

class AacWriter : public TrackWriter {
 public:
  /// May replace a decoded frame, whose time is in microseconds, even by one with no samples.
  using Prepare = std::function<void(AVFrame&)>;

  /// Goes on with another track's packets, of any format. False if this FFmpeg cannot decode them.
  virtual bool switch_to(const Track& track) = 0;
};

/// Returns a writer that converts the track to AAC, or null if this FFmpeg lacks the decoder or the encoder.
[[nodiscard]] std::unique_ptr<AacWriter> open_aac_track(const Track& track, const std::string& input,
                                                        AacWriter::Prepare prepare = {});

}  // namespace vpipe::io
