#include "io/read/video_format.hpp"

extern "C" {
#include <libavutil/dovi_meta.h>
}

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "io/base/notes.hpp"
#include "io/base/text.hpp"
#include "vpipe/converter.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {
namespace {

/// A matrix is tagged where scaling or turning would change what players guess from the size.
Color stream_color(const FrameFormat& first, const VideoFormat& format, Color color) {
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

Size upright_size(const FrameFormat& frame) {
  const Size stored{frame.width - frame.crop.left - frame.crop.right,
                    frame.height - frame.crop.top - frame.crop.bottom};
  return frame.orientation.transpose ? Size{stored.height, stored.width} : stored;
}

}  // namespace

Orientation orientation_of(const Demuxer& demuxer, const AVFrame& first) {
  if (const auto orientation = own_orientation(first)) return *orientation;
  const std::uint8_t* tag = side_data_of(demuxer.stream(), AV_PKT_DATA_DISPLAYMATRIX);
  if (tag == nullptr) return {};
  const DisplayMatrix matrix(tag);
  if (matrix.is_askew()) {
    note_loss("{}: its rotation is no multiple of 90 degrees, so the nearest one is used", demuxer.name());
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
                     .peak_nits = peak_nits_of(stream),
                     .hdr_metadata = hdr_metadata_of(stream)};
  if (const std::uint8_t* dolby = side_data_of(stream, AV_PKT_DATA_DOVI_CONF))
    traits.dolby_compatibility =
        reinterpret_cast<const AVDOVIDecoderConfigurationRecord*>(dolby)->dv_bl_signal_compatibility_id;
  return traits;
}

/// Only HEVC carries HDR's metadata, and an 8-bit stream that is not lossless may be H.264.
StreamSamples::StreamSamples(const VideoTraits& video, const AVFrame& first, const FrameFormat& described,
                             const ReaderOptions& options)
    : bit_depth(options.bit_depth != kSourceDepth ? options.bit_depth
                                                  : bit_depth_for(described, options.lossless)),
      grey(options.grey || (options.lossless && is_grey(first))),
      color(color_for(described, options.lossless ? Hdr::keep : options.hdr, bit_depth)) {
  const bool keeps_hdr = is_hdr(first) && color.transfer == first.color_trc;
  if (keeps_hdr && (bit_depth > 8 || options.lossless))
    hdr_metadata = hdr_metadata_of(first, video.hdr_metadata);
}

RegionCrop::RegionCrop(const std::string& name, const Region& region, const FrameFormat& first)
    : whole_(upright_size(first)) {
  const int spare_columns = whole_.width - region.size.width;
  const int spare_rows = whole_.height - region.size.height;
  // An even offset keeps the chroma samples as they are.
  const int left = region.left.value_or(std::max(spare_columns + 1, 0) / 4 * 2);
  const int top = region.top.value_or(std::max(spare_rows + 1, 0) / 4 * 2);
  if (left > spare_columns || top > spare_rows) {
    throw Error(fmt::format("`crop = {}+{}+{}` lies outside the picture of {}, which is {}",
                            size_text(region.size.width, region.size.height), left, top, name,
                            size_text(whole_.width, whole_.height)));
  }
  edges_ = {left, top, spare_columns - left, spare_rows - top};
}

void RegionCrop::apply(FrameFormat& frame) const {
  const Size size = upright_size(frame);
  const auto across = [&](int edge) {
    return static_cast<int>(std::int64_t{edge} * size.width / whole_.width);
  };
  const auto down = [&](int edge) {
    return static_cast<int>(std::int64_t{edge} * size.height / whole_.height);
  };
  Crop edges{across(edges_.left), down(edges_.top), across(edges_.right), down(edges_.bottom)};
  if (frame.orientation.mirror) std::swap(edges.left, edges.right);
  if (frame.orientation.flip) std::swap(edges.top, edges.bottom);
  if (frame.orientation.transpose) edges = {edges.top, edges.left, edges.bottom, edges.right};
  const Crop own = frame.crop;
  frame.crop = {own.left + edges.left, own.top + edges.top, own.right + edges.right,
                own.bottom + edges.bottom};
}

VideoFormat video_format(const VideoTraits& video, const FrameFormat& first, const Scaling& scaling,
                         const StreamSamples& samples) {
  const AVRational rate = video.frame_rate;
  AVRational aspect = video.sample_aspect;
  const Size upright = upright_size(first);
  if (first.orientation.transpose && aspect.num != 0) aspect = av_inv_q(aspect);

  VideoFormat format{.width = upright.width,
                     .height = upright.height,
                     .frame_rate = {rate.num, rate.den},
                     .sample_aspect = {aspect.num, aspect.den},
                     .time_base = {1, kPtsPerSecond},
                     .bit_depth = samples.bit_depth,
                     .grey = samples.grey,
                     .mastering_display = samples.hdr_metadata.mastering_display,
                     .light_levels = samples.hdr_metadata.light_levels};
  if (const AVRational usual = video.usual_rate; av_cmp_q(usual, rate) > 0)
    format.usual_rate = {usual.num, usual.den};
  scale(format, scaling);
  require_codable_size(video.name, {format.width, format.height});
  if (!scaling.has_size() && (upright.width != format.width || upright.height != format.height)) {
    note_change("{}: {} is padded to {} by repeating the edge, since a stream needs an even size", video.name,
                size_text(upright.width, upright.height), size_text(format.width, format.height));
  }
  format.color = stream_color(first, format, samples.color);
  return format;
}

}  // namespace vpipe::io
