#include "io/run/ladder.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <filesystem>

#include "io/base/ffmpeg.hpp"
#include "io/files/file_names.hpp"
#include "io/files/links.hpp"
#include "io/write/playlist.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/names.hpp"

namespace vpipe::io {
namespace {

/// A player takes a variant that states no range for SDR.
std::string video_range(const VideoFormat& format) {
  if (format.bit_depth == 8) return "";
  if (format.color.transfer == AVCOL_TRC_SMPTE2084) return ",VIDEO-RANGE=PQ";
  return format.color.transfer == AVCOL_TRC_ARIB_STD_B67 ? ",VIDEO-RANGE=HLG" : "";
}

}  // namespace

bool is_playlist(const std::string& path, const WriterOptions& options) {
  return options.format.empty() ? extension_of(path) == ".m3u8"
                                : options.format == "hls" || options.format == "m3u8";
}

std::string rendition_path(const std::string& path, const Rendition& rendition,
                           const WriterOptions& options) {
  constexpr std::string_view kPlaceholder = "{rendition}";
  if (is_written_in_place(path))
    throw UsageError("`ladder` makes several videos, so it cannot write to a pipe or a device such as " +
                     path);
  std::string name = path;
  std::size_t at = name.find(kPlaceholder);
  if (is_playlist(path, options)) {
    if (at != std::string::npos)
      throw UsageError(path + " is the master playlist, so it takes no {rendition}");
    const std::filesystem::path master = path;
    return master.parent_path() / (url_safe(master.stem().string() + "-" + rendition.name) + ".m3u8");
  }
  if (at == std::string::npos) return with_suffix(path, "-" + rendition.name);
  for (; at != std::string::npos; at = name.find(kPlaceholder, at + rendition.name.size()))
    name.replace(at, kPlaceholder.size(), rendition.name);
  return name;
}

/// Each size would find its own scene cuts, and a player can switch only at a key frame that all share.
Settings settings_for(const Rendition& rendition, Settings settings) {
  settings.scene_cuts = false;
  if (rendition.bitrate) (settings.crf ? settings.maxrate : settings.bitrate) = rendition.bitrate;
  return settings;
}

std::string master_playlist(std::span<const Variant> variants) {
  std::string text = "#EXTM3U\n#EXT-X-VERSION:3\n";
  for (const auto& [playlist, format] : variants) {
    const Rational rate = format.usual_rate.num > 0 ? format.usual_rate : format.frame_rate;
    const std::int64_t average = std::llround(8e6 * static_cast<double>(playlist.bytes) /
                                              static_cast<double>(playlist.end - playlist.start));
    text += fmt::format(
        "#EXT-X-STREAM-INF:BANDWIDTH={},AVERAGE-BANDWIDTH={},RESOLUTION={}x{},FRAME-RATE={:.3f}{}{}\n{}\n",
        playlist.peak_bitrate, std::min(average, playlist.peak_bitrate), format.width, format.height,
        1.0 * rate.num / rate.den, playlist.codecs.empty() ? "" : ",CODECS=\"" + playlist.codecs + '"',
        video_range(format), std::filesystem::path(playlist.path).filename().string());
  }
  return text;
}

}  // namespace vpipe::io
