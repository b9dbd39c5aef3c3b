#include "io/mux/video_track.hpp"

extern "C" {
#include <libavutil/mastering_display_metadata.h>
}
#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <numeric>
#include <string_view>

#include "include/vpipe/io/nal_units.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/values.hpp"

namespace vpipe::io {
namespace {

/// Ticks in which both the frame rate and the input's own timestamps are exact, if such are not too fine.
int ticks_per_second(Rational rate, int input_ticks) {
  constexpr std::int64_t kFewest = 10'000;
  constexpr std::int64_t kMost = 240'000;  // Microseconds still round back to these.
  std::int64_t ticks = std::lcm<std::int64_t>(rate.num, input_ticks);
  if (ticks > kMost) ticks = input_ticks <= kMost ? input_ticks : std::min<std::int64_t>(rate.num, kMost);
  return static_cast<int>(ticks * ((kFewest + ticks - 1) / ticks));
}

/// ISO 14496-15, E.3. `sps` is unescaped, and its profile_tier_level starts at the fourth byte.
std::string hevc_string(std::span<const std::uint8_t> sps) {
  const auto general = sps.subspan(3, 12);
  std::uint32_t compatible = 0;  // The flags, in reverse order.
  for (int flag = 0; flag < 32; ++flag) compatible |= (general[1 + flag / 8] >> (7 - flag % 8) & 1U) << flag;
  auto constraints = general.subspan(5, 6);
  while (!constraints.empty() && constraints.back() == 0)
    constraints = constraints.first(constraints.size() - 1);
  std::string text = fmt::format("hvc1.{}.{:X}.{}{}", general[0] & 31, compatible,
                                 (general[0] & 32) != 0 ? 'H' : 'L', general[11]);
  for (const std::uint8_t byte : constraints) text += fmt::format(".{:02X}", byte);
  return text;
}

template <class Record>
void add_record(AVStream& stream, AVPacketSideDataType type, const Record& record) {
  add_side_data(stream, type, {reinterpret_cast<const std::uint8_t*>(&record), sizeof record});
}

AVMasteringDisplayMetadata ffmpeg_display(const MasteringDisplay& display) {
  AVMasteringDisplayMetadata record{};
  for (int axis = 0; axis < 2; ++axis) {
    for (int i = 0; i < 3; ++i)
      record.display_primaries[i][axis] = {display.chromaticities[i][axis], kChromaticityUnits};
    record.white_point[axis] = {display.chromaticities[3][axis], kChromaticityUnits};
  }
  record.max_luminance = {static_cast<int>(display.max_luminance), kLuminanceUnits};
  record.min_luminance = {static_cast<int>(display.min_luminance), kLuminanceUnits};
  record.has_primaries = record.has_luminance = 1;
  return record;
}

}  // namespace

std::span<const std::uint8_t> parameter_sets(std::span<const std::uint8_t> packet, Standard codec) {
  std::size_t size = 0;
  for (NalUnits units(packet, 0);;) {
    const auto unit = units.next();
    if (unit.empty() || is_slice(kind_of(unit, codec))) return packet.first(size);
    if (is_parameter_set(kind_of(unit, codec))) size = packet.size() - units.rest().size();
  }
}

std::span<const std::uint8_t> without_header(std::span<const std::uint8_t> packet,
                                             const AVCodecParameters& video, Standard codec) {
  const auto header = extradata_of(video);
  return std::ranges::equal(parameter_sets(packet, codec), header) ? packet.subspan(header.size()) : packet;
}

bool is_idr(std::span<const std::uint8_t> packet, Standard codec) {
  for (NalUnits units(packet, 0);;) {
    const auto unit = units.next();
    if (const NalKind kind = unit.empty() ? NalKind::slice : kind_of(unit, codec); is_slice(kind))
      return kind == NalKind::idr_slice;
  }
}

std::string codec_string(std::span<const std::uint8_t> sets, Standard codec) {
  const auto sps = unescaped(find_unit(sets, NalKind::sps, codec));
  if (codec == Standard::hevc) return sps.size() < 15 ? "" : hevc_string(sps);
  return sps.size() < 4 ? "" : fmt::format("avc1.{:02x}{:02x}{:02x}", sps[1], sps[2], sps[3]);
}

void add_hdr_metadata(AVStream& stream, const VideoFormat& format) {
  if (format.mastering_display)
    add_record(stream, AV_PKT_DATA_MASTERING_DISPLAY_METADATA, ffmpeg_display(*format.mastering_display));
  if (const auto& levels = format.light_levels) {
    add_record(stream, AV_PKT_DATA_CONTENT_LIGHT_LEVEL,
               AVContentLightMetadata{static_cast<unsigned>(levels->max_cll),
                                      static_cast<unsigned>(levels->max_fall)});
  }
}

void describe_video(AVStream& stream, const VideoFormat& format, const Container& container,
                    int input_ticks) {
  AVCodecParameters& parameters = *stream.codecpar;
  parameters.codec_type = AVMEDIA_TYPE_VIDEO;
  parameters.codec_id = codec_id_of(container.codec);
  // Apple's players refuse FFmpeg's default, hev1, which allows parameter sets among the samples.
  if (container.codec == Standard::hevc && container.has_boxes())
    parameters.codec_tag = MKTAG('h', 'v', 'c', '1');
  parameters.width = format.width;
  parameters.height = format.height;
  parameters.format = coded_layout_of(format);
  parameters.color_primaries = static_cast<AVColorPrimaries>(format.color.primaries);
  parameters.color_trc = static_cast<AVColorTransferCharacteristic>(format.color.transfer);
  parameters.color_space = static_cast<AVColorSpace>(format.color.matrix);
  parameters.chroma_location = format.color.centred_chroma ? AVCHROMA_LOC_CENTER : AVCHROMA_LOC_LEFT;
  parameters.color_range = format.color.full_range ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
  parameters.sample_aspect_ratio = {format.sample_aspect.num, format.sample_aspect.den};
  stream.sample_aspect_ratio = parameters.sample_aspect_ratio;
  stream.disposition = AV_DISPOSITION_DEFAULT;
  stream.avg_frame_rate = {format.frame_rate.num, format.frame_rate.den};
  // AVI stores a frame for each tick. Formats that have a clock of their own replace this.
  stream.time_base = std::string_view(container.muxer) == "avi"
                         ? av_inv_q(stream.avg_frame_rate)
                         : AVRational{1, ticks_per_second(format.frame_rate, input_ticks)};
}

VideoTrack::VideoTrack(AVStream& stream, const VideoFormat& format, const Container& container,
                       int input_ticks)
    : parameters_(*stream.codecpar),
      codec_(container.codec),
      has_one_header_(container.kind != Container::Kind::other && !container.is_transport_stream()),
      holds_last_(container.has_boxes() && !container.is_piped),
      period_(av_rescale(AV_TIME_BASE, format.frame_rate.den, format.frame_rate.num)) {
  describe_video(stream, format, container, input_ticks);
}

void VideoTrack::take_header(const Packet& first) {
  const auto sets = parameter_sets(first.data, codec_);
  if (sets.empty()) {
    throw UsageError("the first packet to write is no key frame of " + title_of(codec_) +
                     ", which is the writer's codec");
  }
  set_extradata(parameters_, sets);
  first_pts_ = first.pts;
  first_delay_ = first.pts - first.dts;
  // A pause after the first frame makes this long, and most containers would start as much later.
  delay_ = first_delay_ > 4 * period_ ? 2 * period_ : first_delay_;
}

void VideoTrack::write(const Packet& packet, const TrackWriter::Emit& emit) {
  if (packet_->data != nullptr) emit(*packet_);
  set_bytes(*packet_, has_one_header_ ? without_header(packet.data, parameters_, codec_) : packet.data);
  packet_->pts = packet.pts;
  packet_->dts = packet.dts < first_pts_ && first_delay_ > 0
                     ? first_pts_ - av_rescale(first_pts_ - packet.dts, delay_, first_delay_)
                     : packet.dts;
  packet_->duration = packet.duration > 0 ? packet.duration : period_;
  packet_->flags = packet.keyframe ? AV_PKT_FLAG_KEY : 0;
  end_ = std::max(end_, packet.pts + packet_->duration);
  if (!holds_last_) emit(*packet_);
}

void VideoTrack::end_fragment(const Packet& next, const TrackWriter::Emit& emit) {
  if (packet_->data == nullptr) return;
  packet_->duration = next.dts - packet_->dts;
  emit(*packet_);
}

/// An MP4 track is as long as its steps in decoding time. Those lag by the frames that are reordered, and so
/// would miss a pause among the last of them.
void VideoTrack::finish(const TrackWriter::Emit& emit) {
  if (packet_->data == nullptr) return;
  packet_->dts = std::max(packet_->dts, packet_->pts - delay_);
  packet_->duration = std::max(packet_->duration, end_ - delay_ - packet_->dts);
  emit(*packet_);
}

}  // namespace vpipe::io
