#pragma once

#include <atomic>
#include <functional>
#include <string>

#include "io/extras/extras.hpp"
#include "vpipe/io/writer_options.hpp"

namespace vpipe::io {

/// An audio track that is read on its own, without a video.
struct SoundSource {
  std::string name;  ///< Messages call the audio so.
  Track track;
  /// Fills an empty packet, with times in microseconds from the sound's start; false at the end.
  std::function<bool(AVPacket&)> read;
};

/// Throws `UsageError` unless the samples are as `Samples` describes.
[[nodiscard]] SoundSource sound_in_memory(Samples samples);

/// Throws `Error` if `input` cannot be read or has no audio. Once `stopping` is set, reading it ends.
[[nodiscard]] SoundSource sound_in_file(const std::string& input, std::atomic<bool>& stopping);

}  // namespace vpipe::io
