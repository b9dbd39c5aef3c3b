#pragma once

#include "io/base/ffmpeg.hpp"
#include "io/demux/demuxer.hpp"
#include "vpipe/frame.hpp"
#include "vpipe/io/reader_options.hpp"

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

/// What a player does to show a video that starts with `first`.
[[nodiscard]] Orientation orientation_of(const Demuxer& demuxer, const AVFrame& first);

/// By the frame's own tag, as a photograph has; empty if it has none.
[[nodiscard]] std::optional<Orientation> own_orientation(const AVFrame& frame);

/// Of a video that starts with `first`.
[[nodiscard]] VideoTraits traits_of(const Demuxer& demuxer, AVFrame& first, const ReaderOptions& options,
                                    AVRational frame_rate, AVRational usual_rate);

/// The format that such a video is converted to, by `ReaderOptions::size` and `hdr`.
[[nodiscard]] VideoFormat video_format(const VideoTraits& video, const FrameFormat& first,
                                       const ReaderOptions& options);

}  // namespace vpipe::io
