#pragma once

#include "io/ffmpeg.hpp"
#include "io/read/demuxer.hpp"
#include "io/read/video_traits.hpp"
#include "vpipe/frame.hpp"
#include "vpipe/io/reader.hpp"

namespace vpipe::io {

/// Throws `Error`, with the limit, if pictures of this size are past H.264's and are not to be scaled.
void require_codable_size(const std::string& name, Size size, Size scaled);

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

[[nodiscard]] std::string size_text(int width, int height);

}  // namespace vpipe::io
