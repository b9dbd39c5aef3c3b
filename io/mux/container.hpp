#pragma once

#include <optional>
#include <string>

#include "io/base/ffmpeg.hpp"
#include "vpipe/io/output_file.hpp"

namespace vpipe::io {

/// One of libavformat's muxers, and what players expect to find in its files.
struct Container {
  enum class Kind { mp4, mov, matroska, ts, hls, flv, other };

  Kind kind;
  const char* muxer;
  std::string name;  ///< Messages call the container so.
  bool is_piped = false;

  [[nodiscard]] bool is_iso() const { return kind == Kind::mp4 || kind == Kind::mov; }
  [[nodiscard]] bool is_transport_stream() const { return kind == Kind::ts || kind == Kind::hls; }
  [[nodiscard]] bool holds_chapters() const { return is_iso() || kind == Kind::matroska; }

  /// Whether an audio or subtitle track, or an attachment, can be copied into it.
  [[nodiscard]] bool holds(const AVCodecParameters& track) const;
  [[nodiscard]] bool holds_aac() const;

  /// Returns the codec that other text subtitles are converted to, or `AV_CODEC_ID_NONE` if the container
  /// holds no text.
  [[nodiscard]] AVCodecID text_codec() const;
};

[[nodiscard]] inline Container raw_h264() {
  return {Container::Kind::other, "h264", "raw H.264"};
}

[[nodiscard]] inline bool is_raw_h264(const Container& container) {
  return container.name == raw_h264().name;
}

/// Chooses by `format`, or else by the extension of `path`. Returns nothing for raw H.264, and throws `Error`
/// if no container fits.
std::optional<Container> choose_container(const std::string& path, const std::string& format);

/// Chooses for a sink, whose format is MP4 unless another is named.
std::optional<Container> choose_container(const Sink& sink, const std::string& format);

}  // namespace vpipe::io
