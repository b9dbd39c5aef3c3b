// Parses values as people type them: in any case, and with or without a space before the unit. For text that
// it cannot read or that has two meanings, each `parse_` function throws a `UsageError` that names `option`
// and gives examples.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "vpipe/c/export.h"
#include "vpipe/frame.hpp"
#include "vpipe/settings.hpp"

namespace vpipe::io {

struct Size {
  int width = 0;
  int height = 0;
};

/// The size that upright pictures are brought to.
struct Scaling {
  Size size{};  ///< It is even. A side that is 0 follows from the picture's shape.
  /// In place of `size`: the even length that the picture's shorter side is reduced to, if it is longer.
  int short_side = 0;
  /// Gives square pixels. Without it, two stated sides keep the picture's shape through the pixels' aspect.
  std::optional<Fit> fit{};

  [[nodiscard]] bool has_size() const { return size.width != 0 || size.height != 0 || short_side != 0; }
};

/// One of the videos that a ladder makes of an input.
struct Rendition {
  std::string name{};  ///< It replaces `{rendition}` in the output's name, or else is added to that name.
  Scaling scaling{};   ///< Its `fit` is ignored, since the reader's holds for all.
  /// The average bits a second. If the settings have a `crf`, it is the `maxrate` instead.
  std::optional<std::int64_t> bitrate{};
};

/// A part of an upright picture. An offset that is unset centres it.
struct Region {
  Size size{};
  std::optional<int> left{};
  std::optional<int> top{};
};

/// Returns `text` in lower case and without the spaces round it, ready to compare with a choice.
[[nodiscard]] VPIPE_API std::string plain_word(std::string_view text);

/// Reads 4000000, 4000k, 4M, 4Mbps or 4 Mbit/s. The multipliers are decimal, but for Ki, Mi and Gi. 4MB/s is
/// refused.
[[nodiscard]] VPIPE_API std::int64_t parse_bits(const std::string& option, std::string_view text);

/// Reads 500M, 20 GB or 1T, which are decimal, and binary sizes such as 512MiB.
[[nodiscard]] VPIPE_API std::int64_t parse_bytes(const std::string& option, std::string_view text);

/// Reads 60, 60s, 500ms, 2min, 1h30m or 1:30.
[[nodiscard]] VPIPE_API double parse_seconds(const std::string& option, std::string_view text);

/// Reads 30, 30fps, 30p, 30 Hz, 30000/1001, ntsc, pal or film. Rounded NTSC rates such as 29.97 become the
/// exact ones.
[[nodiscard]] VPIPE_API Rational parse_rate(const std::string& option, std::string_view text);

/// Reads 1280x720, 1280:720, or 720p for a height alone. A side that is left out, or is -1 or -2 as in
/// FFmpeg, is 0.
[[nodiscard]] VPIPE_API Size parse_size(const std::string& option, std::string_view text);

/// Reads a size as `parse_size` does, except that 720p is the short side.
[[nodiscard]] VPIPE_API Scaling parse_scaling(const std::string& option, std::string_view text);

/// Reads a list such as 1080p:6M,720p:3M,640x360. A rendition is named after its size, and after its rate too
/// if another has the same size.
[[nodiscard]] VPIPE_API std::vector<Rendition> parse_ladder(const std::string& option, std::string_view text);

/// Reads 640x360+100+50 or FFmpeg's 640:360:100:50. Without the offsets, the region is centred.
[[nodiscard]] VPIPE_API Region parse_region(const std::string& option, std::string_view text);

/// Reads a source's size as `parse_size` does, except that 720p, 1080p, 1440p and 2160p are 16:9.
[[nodiscard]] VPIPE_API Size parse_source_size(const std::string& option, std::string_view text);

/// Reads one of `kPresetNames`, or "p1" to "p7" for `kNvencPresets`.
[[nodiscard]] VPIPE_API Preset parse_preset(const std::string& option, std::string_view text);

/// Reads h264 or avc, and hevc or h265. A dot may follow the h.
[[nodiscard]] VPIPE_API Standard parse_codec(const std::string& option, std::string_view text);

/// Returns "h264" or "hevc", as options take it.
[[nodiscard]] inline std::string word_for(Standard codec) {
  return codec == Standard::hevc ? "hevc" : "h264";
}

/// Returns "H.264" or "HEVC", as messages say it.
[[nodiscard]] inline std::string title_of(Standard codec) {
  return codec == Standard::hevc ? "HEVC" : "H.264";
}

/// Returns the colour of a name such as "black", or of "#336699". Throws `UsageError` for any other text.
[[nodiscard]] VPIPE_API Rgb color_named(const std::string& name);

}  // namespace vpipe::io
