#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "io/base/ffmpeg.hpp"

namespace vpipe::io {

/// The picture that a file browser shows for a video, as the bytes of an image file.
struct Cover {
  AVCodecID codec;
  std::vector<std::uint8_t> bytes;
  /// In Matroska the name tells the picture's role. It may be empty, as may the title.
  std::string file_name{};
  std::string title{};
};

/// What an input has beside its tracks and its text tags, and an output holds in its header.
struct HeaderExtras {
  std::vector<Cover> covers{};
  std::vector<std::uint8_t>
      spherical{};  ///< It is empty or holds an `AVSphericalMapping`, whose size only FFmpeg knows.
  std::vector<std::uint8_t> stereo{};  ///< It is empty or holds an `AVStereo3D`.
};

[[nodiscard]] bool is_cover(const AVStream& stream);

[[nodiscard]] HeaderExtras header_extras_of(const AVFormatContext& input, const AVStream& video);

}  // namespace vpipe::io
