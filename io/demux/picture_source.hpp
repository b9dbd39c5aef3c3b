#pragma once

#include <optional>
#include <string>

#include "io/base/ffmpeg.hpp"

namespace vpipe::io {

/// Takes a demuxer's place, for a video that libavformat cannot read.
class PictureSource {
 public:
  PictureSource() = default;
  PictureSource(const PictureSource&) = delete;
  PictureSource& operator=(const PictureSource&) = delete;
  virtual ~PictureSource() = default;

  virtual void describe(AVStream& video) const = 0;
  [[nodiscard]] virtual bool has_timestamps() const = 0;

  /// Fills an empty packet, and returns as `av_read_frame` does. Throws `Error` if the disk fails.
  virtual int read(AVPacket& packet) = 0;

  /// Returns what is missing from the video so far, for `Extras::report_loss`.
  [[nodiscard]] virtual std::optional<std::string> loss() const { return std::nullopt; }
};

}  // namespace vpipe::io
