#pragma once

#include <cstdint>
#include <string>

#include "io/base/ffmpeg.hpp"
#include "io/sync/audio_pace.hpp"

namespace vpipe::io {

/// Resamples live audio as its `AudioPace` says.
class AudioStretcher {
 public:
  /// Replaces `frame` by one of the same format. Its time, in microseconds, is where the last one ended,
  /// unless the audio leaps. Throws `Error` for a format that cannot be resampled.
  void stretch(AVFrame& frame, const AudioTiming& timing);

 private:
  void prepare(AVFrame& frame, double stretch);
  [[nodiscard]] double held() const;

  AudioPace pace_;
  Owned<SwrContext> resampler_;
  std::string format_;  ///< Describes the audio that `resampler_` takes.
  double base_ = 1;     ///< The stretch that its filter was made for.
  double end_ = 0;      ///< The time at which the output so far ends.
  Owned<AVFrame> stretched_ = own(av_frame_alloc());
};

}  // namespace vpipe::io
