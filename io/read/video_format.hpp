#pragma once

#include "ffmpeg.hpp"
#include "read/demuxer.hpp"
#include "vpipe/frame.hpp"
#include "vpipe/io/reader.hpp"

namespace vpipe::io {

inline constexpr int kUnspecified = 2;  // H.273

[[nodiscard]] const AVPixFmtDescriptor& layout_of(const AVFrame& frame);
[[nodiscard]] bool is_rgb(const AVFrame& frame);
[[nodiscard]] bool is_hdr(const AVFrame& frame);

/// Whether a frame's samples span 0 to 255, by its tag or by the custom of its pixel format.
[[nodiscard]] bool is_full_range(const AVFrame& frame);

/// Throws `Error`, with the limit, if pictures of this size are past H.264's and are not to be scaled.
void require_codable_size(const std::string& name, Size size, Size scaled);

/// What a player does to show a video that starts with `first`.
[[nodiscard]] Orientation orientation_of(const Demuxer& demuxer, const AVFrame& first);

/// By the frame's own tag, as a photograph has; empty if it has none.
[[nodiscard]] std::optional<Orientation> own_orientation(const AVFrame& frame);

/// What a container says of its video.
struct VideoTraits {
  std::string name;  ///< The input's, for messages.
  AVRational frame_rate;
  AVRational usual_rate;
  AVRational sample_aspect;
};

/// The format that such a video is converted to; see `ReaderOptions::size`.
[[nodiscard]] VideoFormat video_format(const VideoTraits& video, const AVFrame& first,
                                       Orientation orientation, Size scaled);

[[nodiscard]] std::string size_text(int width, int height);

}  // namespace vpipe::io
