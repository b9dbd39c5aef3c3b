#include "io/read/video_format.hpp"

extern "C" {
#include <libavutil/dovi_meta.h>
}

#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "io/base/text.hpp"
#include "io/decode/frame_color.hpp"
#include "vpipe/converter.hpp"

namespace vpipe::io {
namespace {

/// A matrix is tagged where scaling or turning would change what players guess from the size.
Color stream_color(const FrameFormat& first, const VideoFormat& format, Hdr hdr) {
  Color color = color_for(first, hdr);
  const int presumed = presumed_matrix(first.width, first.height);
  if (color.matrix == kUnspecified && presumed != presumed_matrix(format.width, format.height))
    color.matrix = presumed;
  return color;
}

/// ISO 14496-12: the point (x, y) is shown at (a x + c y, b x + d y).
class DisplayMatrix {
 public:
  explicit DisplayMatrix(const std::uint8_t* tag) { std::memcpy(entries_.data(), tag, sizeof entries_); }

  [[nodiscard]] bool is_askew() const {
    return std::min(straight(), across()) > 0.02 * std::max(straight(), across());
  }

  [[nodiscard]] Orientation orientation() const {
    if (across() > straight())
      return {.transpose = true, .mirror = entries_[kC] < 0, .flip = entries_[kB] < 0};
    return {.mirror = entries_[kA] < 0, .flip = entries_[kD] < 0};
  }

 private:
  enum { kA = 0, kB = 1, kC = 3, kD = 4 };

  [[nodiscard]] double straight() const { return std::hypot(entries_[kA], entries_[kD]); }
  [[nodiscard]] double across() const { return std::hypot(entries_[kB], entries_[kC]); }

  std::array<std::int32_t, 9> entries_{};
};

int even(int side) {
  return side + side % 2;
}

int nearest_even(double side) {
  return 2 * static_cast<int>(std::clamp(std::round(side / 2), 1.0, 1e6));
}

/// The display aspect stays: a side that was left open gives square pixels, and two that were stated may not.
void scale(VideoFormat& format, Size upright, Size scaled) {
  const auto [num, den] = format.sample_aspect.num > 0 ? format.sample_aspect : Rational{1, 1};
  const std::int64_t wide = std::int64_t{upright.width} * num;
  const std::int64_t high = std::int64_t{upright.height} * den;
  const double shape = static_cast<double>(wide) / static_cast<double>(high);
  format.width = scaled.width != 0 ? scaled.width : nearest_even(scaled.height * shape);
  format.height = scaled.height != 0 ? scaled.height : nearest_even(scaled.width / shape);
  format.sample_aspect = {1, 1};
  if (format.width == nearest_even(format.height * shape) ||
      format.height == nearest_even(format.width / shape)) {
    return;
  }
  av_reduce(&format.sample_aspect.num, &format.sample_aspect.den, wide * format.height, high * format.width,
            UINT16_MAX);
}

}  // namespace

Orientation orientation_of(const Demuxer& demuxer, const AVFrame& first) {
  if (const auto orientation = own_orientation(first)) return *orientation;
  const std::uint8_t* tag = side_data_of(demuxer.stream(), AV_PKT_DATA_DISPLAYMATRIX);
  if (tag == nullptr) return {};
  const DisplayMatrix matrix(tag);
  if (matrix.is_askew()) {
    spdlog::warn("{}: its rotation is no multiple of 90 degrees, so the nearest one is used", demuxer.name());
  }
  return matrix.orientation();
}

std::optional<Orientation> own_orientation(const AVFrame& frame) {
  const AVFrameSideData* tag = av_frame_get_side_data(&frame, AV_FRAME_DATA_DISPLAYMATRIX);
  if (tag != nullptr) return DisplayMatrix(tag->data).orientation();
  // Some decoders give only EXIF's number, from 1 to 8.
  const AVDictionaryEntry* exif = av_dict_get(frame.metadata, "Orientation", nullptr, AV_DICT_MATCH_CASE);
  const long code = exif != nullptr ? std::strtol(exif->value, nullptr, 10) : 0;
  if (code < 1 || code > 8) return std::nullopt;
  return Orientation{.transpose = code >= 5,
                     .mirror = code == 2 || code == 3 || code == 6 || code == 7,
                     .flip = code == 3 || code == 4 || code == 7 || code == 8};
}

VideoTraits traits_of(const Demuxer& demuxer, AVFrame& first, const ReaderOptions& options,
                      AVRational frame_rate, AVRational usual_rate) {
  const AVStream& stream = demuxer.stream();
  const bool is_raw = stream.codecpar->codec_id == AV_CODEC_ID_RAWVIDEO;
  VideoTraits traits{.name = demuxer.name(),
                     .frame_rate = frame_rate,
                     .usual_rate = usual_rate,
                     .sample_aspect = demuxer.sample_aspect(first),
                     .crop = crop_of(*stream.codecpar),
                     .codec = stream.codecpar->codec_id,
                     // AVI's 32-bit pixels have none, whatever FFmpeg calls them.
                     .has_junk_alpha = is_raw && (options.raw_size.width != 0 || demuxer.is("avi")),
                     .has_premultiplied_alpha = demuxer.has_premultiplied_alpha(),
                     .peak_nits = peak_nits_of(stream)};
  if (const std::uint8_t* dolby = side_data_of(stream, AV_PKT_DATA_DOVI_CONF))
    traits.dolby_compatibility =
        reinterpret_cast<const AVDOVIDecoderConfigurationRecord*>(dolby)->dv_bl_signal_compatibility_id;
  return traits;
}

VideoFormat video_format(const VideoTraits& video, const FrameFormat& first, const ReaderOptions& options) {
  const Size scaled = options.size;
  const Orientation orientation = first.orientation;
  const AVRational rate = video.frame_rate;
  AVRational aspect = video.sample_aspect;
  Size upright{first.width - first.crop.left - first.crop.right,
               first.height - first.crop.top - first.crop.bottom};
  if (orientation.transpose) std::swap(upright.width, upright.height);
  if (orientation.transpose && aspect.num != 0) aspect = av_inv_q(aspect);
  require_codable_size(video.name, upright, scaled);

  VideoFormat format{.width = even(upright.width),
                     .height = even(upright.height),
                     .frame_rate = {rate.num, rate.den},
                     .sample_aspect = {aspect.num, aspect.den},
                     .time_base = {1, kPtsPerSecond}};
  if (const AVRational usual = video.usual_rate; av_cmp_q(usual, rate) > 0)
    format.usual_rate = {usual.num, usual.den};
  if (scaled.width != 0 || scaled.height != 0) {
    scale(format, upright, scaled);
    require_codable_size(video.name, {format.width, format.height}, {});
  } else if (upright.width != format.width || upright.height != format.height) {
    spdlog::info("{}: {} is padded to {} by repeating the edge, since 4:2:0 needs an even size", video.name,
                 size_text(upright.width, upright.height), size_text(format.width, format.height));
  }
  format.color = stream_color(first, format, options.hdr);
  return format;
}

}  // namespace vpipe::io
