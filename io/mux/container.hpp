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
  Standard codec = Standard::h264;  ///< The codec of its video.

  [[nodiscard]] bool is_iso() const { return kind == Kind::mp4 || kind == Kind::mov; }
  /// Apple's players take HEVC over HLS only in segments of fragmented MP4.
  [[nodiscard]] bool is_fragmented_hls() const { return kind == Kind::hls && codec == Standard::hevc; }
  /// Whether it is written as the boxes of ISO 14496-12.
  [[nodiscard]] bool has_boxes() const { return is_iso() || is_fragmented_hls(); }
  [[nodiscard]] bool is_transport_stream() const {
    return kind == Kind::ts || (kind == Kind::hls && !is_fragmented_hls());
  }
  [[nodiscard]] bool holds_chapters() const { return is_iso() || kind == Kind::matroska; }

  /// Whether an audio or subtitle track, or an attachment, can be copied into it.
  [[nodiscard]] bool holds(const AVCodecParameters& track) const;
  [[nodiscard]] bool holds_aac() const;

  /// Returns the codec that other text subtitles are converted to, or `AV_CODEC_ID_NONE` if the container
  /// holds no text.
  [[nodiscard]] AVCodecID text_codec() const;
};

/// Returns what stands for Annex B with no container round it.
[[nodiscard]] Container raw_stream(Standard codec);

[[nodiscard]] inline bool is_raw_stream(const Container& container) {
  return container.name == raw_stream(container.codec).name;
}

/// Returns the extensions of a raw stream, as a list for messages.
[[nodiscard]] std::string raw_extensions(Standard codec);

/// Returns the codec of the raw stream that an extension such as ".hevc" names, if it names one.
[[nodiscard]] std::optional<Standard> codec_of_extension(const std::string& extension);

/// Chooses by `format`, or else by the extension of `path`. Returns nothing for a raw stream, and throws
/// `Error` if no container fits.
std::optional<Container> choose_container(const std::string& path, const std::string& format, Standard codec);

/// Chooses for a sink, whose format is MP4 unless another is named.
std::optional<Container> choose_container(const Sink& sink, const std::string& format, Standard codec);

}  // namespace vpipe::io
