#pragma once

#include <cstdint>
#include <string>

#include "io/base/ffmpeg.hpp"
#include "vpipe/io/output_file.hpp"
#include "vpipe/io/reader.hpp"

namespace vpipe::io {

/// Throws `UsageError` unless `path` names a JPEG or a PNG.
void require_thumbnail_name(const std::string& path);

/// Writes a video's middle frame as a still, since the first is often black. If the length is not known, it
/// takes the frame after one second.
class Thumbnail {
 public:
  /// Throws `Error` if `path` cannot be written.
  explicit Thumbnail(const std::string& path);

  /// Call it with each frame of `reader`. `format` is that of the video.
  void consider(Reader& reader, const VideoFormat& format);
  void publish(bool is_whole);

 private:
  void take(Frame frame, VideoFormat format);

  std::string path_;
  OutputFile file_;
  std::int64_t frames_ = 0;
  Owned<AVFrame> picture_ = own(av_frame_alloc());
};

}  // namespace vpipe::io
