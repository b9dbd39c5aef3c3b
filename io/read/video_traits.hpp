#pragma once

#include <optional>
#include <string>

#include "io/ffmpeg.hpp"
#include "vpipe/frame.hpp"

namespace vpipe::io {

/// What a container says of its video.
struct VideoTraits {
  std::string name;  ///< The input's, for messages.
  AVRational frame_rate;
  AVRational usual_rate;
  AVRational sample_aspect;  ///< Of the first frame.
  Crop crop{};
  AVCodecID codec = AV_CODEC_ID_NONE;
  bool has_junk_alpha = false;  ///< What stands in the place of alpha may be anything.
  bool has_premultiplied_alpha = false;
  float peak_nits = 0;
  std::optional<int> dolby_compatibility{};  ///< Of Dolby Vision's base layer; 0 is with nothing.
};

}  // namespace vpipe::io
