#include "io/base/ffmpeg.hpp"

extern "C" {
#include <libavutil/crc.h>
}

#include <algorithm>
#include <array>

#include "vpipe/error.hpp"

namespace vpipe::io {

AVPixelFormat coded_layout_of(const VideoFormat& format) {
  if (format.bit_depth == 12) return format.grey ? AV_PIX_FMT_GRAY12LE : AV_PIX_FMT_YUV420P12LE;
  if (format.bit_depth == 10) return format.grey ? AV_PIX_FMT_GRAY10LE : AV_PIX_FMT_YUV420P10LE;
  return format.grey ? AV_PIX_FMT_GRAY8 : AV_PIX_FMT_YUV420P;
}

std::string tag_of(const AVDictionary* tags, const char* key) {
  const AVDictionaryEntry* tag = av_dict_get(tags, key, nullptr, 0);
  return tag != nullptr ? tag->value : "";
}

std::string error_text(int status) {
  std::array<char, AV_ERROR_MAX_STRING_SIZE> text{};
  av_strerror(status, text.data(), text.size());
  return text.data();
}

void check(int status, std::string_view failure) {
  if (status < 0) throw Error(std::string(failure) + ": " + error_text(status));
}

std::string ratio_text(AVRational ratio) {
  return std::to_string(ratio.num) + "/" + std::to_string(ratio.den);
}

Picture picture_of(const AVFrame& frame) {
  return {{{frame.data[0], frame.linesize[0]},
           {frame.data[1], frame.linesize[1]},
           {frame.data[2], frame.linesize[2]}}};
}

void set_bytes(AVPacket& packet, std::span<const std::uint8_t> bytes) {
  if (av_new_packet(&packet, static_cast<int>(bytes.size())) < 0) throw std::bad_alloc();
  std::ranges::copy(bytes, packet.data);
}

AVStream& new_stream(AVFormatContext& muxer) {
  AVStream* stream = avformat_new_stream(&muxer, nullptr);
  if (stream == nullptr) throw std::bad_alloc();
  return *stream;
}

std::string checksum_of(const std::string& text) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  return std::to_string(av_crc(av_crc_get_table(AV_CRC_32_IEEE), 0, bytes, text.size()));
}

std::span<const std::uint8_t> extradata_of(const AVCodecParameters& parameters) {
  return {parameters.extradata, static_cast<std::size_t>(parameters.extradata_size)};
}

void set_extradata(AVCodecParameters& parameters, std::span<const std::uint8_t> bytes) {
  av_free(parameters.extradata);
  parameters.extradata = static_cast<std::uint8_t*>(av_mallocz(bytes.size() + AV_INPUT_BUFFER_PADDING_SIZE));
  if (parameters.extradata == nullptr) throw std::bad_alloc();
  parameters.extradata_size = static_cast<int>(bytes.size());
  std::ranges::copy(bytes, parameters.extradata);
}

Owned<AVCodecParameters> copy_of(const AVCodecParameters& parameters) {
  auto copy = own(avcodec_parameters_alloc());
  if (avcodec_parameters_copy(copy.get(), &parameters) < 0) throw std::bad_alloc();
  return copy;
}

bool is_interlaced(const AVFrame& frame) {
#ifdef AV_FRAME_FLAG_INTERLACED
  return (frame.flags & AV_FRAME_FLAG_INTERLACED) != 0;
#else
  return frame.interlaced_frame != 0;
#endif
}

void mark_progressive(AVFrame& frame) {
#ifdef AV_FRAME_FLAG_INTERLACED
  frame.flags &= ~AV_FRAME_FLAG_INTERLACED;
#else
  frame.interlaced_frame = 0;
#endif
}

bool is_key_frame(const AVFrame& frame) {
#ifdef AV_FRAME_FLAG_KEY
  return (frame.flags & AV_FRAME_FLAG_KEY) != 0;
#else
  return frame.key_frame != 0;
#endif
}

std::int64_t& duration_of(AVFrame& frame) {
#if LIBAVUTIL_VERSION_MAJOR >= 58
  return frame.duration;
#else
  return frame.pkt_duration;
#endif
}

const std::uint8_t* side_data_of(const AVStream& stream, AVPacketSideDataType type) {
  return side_data_bytes(stream, type).data();
}

std::span<const std::uint8_t> side_data_bytes(const AVStream& stream, AVPacketSideDataType type) {
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 100)
  const std::span all(stream.codecpar->coded_side_data, stream.codecpar->nb_coded_side_data);
#else
  const std::span all(stream.side_data, stream.nb_side_data);
#endif
  const auto found = std::ranges::find(all, type, &AVPacketSideData::type);
  if (found == all.end()) return {};
  return {found->data, static_cast<std::size_t>(found->size)};
}

std::span<const std::uint8_t> side_data_bytes(const AVPacket& packet, AVPacketSideDataType type) {
  decltype(AVPacketSideData::size) size = 0;
  const std::uint8_t* data = av_packet_get_side_data(&packet, type, &size);
  return {data, static_cast<std::size_t>(size)};
}

void add_side_data(AVPacket& packet, AVPacketSideDataType type, std::span<const std::uint8_t> bytes) {
  std::uint8_t* copy = av_packet_new_side_data(&packet, type, static_cast<int>(bytes.size()));
  if (copy == nullptr) throw std::bad_alloc();
  std::ranges::copy(bytes, copy);
}

void remove_side_data([[maybe_unused]] AVCodecParameters& parameters,
                      [[maybe_unused]] AVPacketSideDataType type) {
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 100)
  av_packet_side_data_remove(parameters.coded_side_data, &parameters.nb_coded_side_data, type);
#endif
}

void add_side_data(AVStream& stream, AVPacketSideDataType type, std::span<const std::uint8_t> bytes) {
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 100)
  const AVPacketSideData* added = av_packet_side_data_new(
      &stream.codecpar->coded_side_data, &stream.codecpar->nb_coded_side_data, type, bytes.size(), 0);
  std::uint8_t* data = added != nullptr ? added->data : nullptr;
#else
  std::uint8_t* data = av_stream_new_side_data(&stream, type, bytes.size());
#endif
  if (data == nullptr) throw std::bad_alloc();
  std::ranges::copy(bytes, data);
}

void copy_audio_format(const AVFrame& from, AVFrame& to) {
  to.format = from.format;
  to.sample_rate = from.sample_rate;
#ifdef VPIPE_HAS_CHANNEL_LAYOUT_STRUCT
  if (av_channel_layout_copy(&to.ch_layout, &from.ch_layout) < 0) throw std::bad_alloc();
#else
  to.channels = from.channels;
  to.channel_layout = from.channel_layout;
#endif
}

Crop crop_of([[maybe_unused]] const AVCodecParameters& parameters) {
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(61, 19, 100)
  const AVPacketSideData* tag = av_packet_side_data_get(
      parameters.coded_side_data, parameters.nb_coded_side_data, AV_PKT_DATA_FRAME_CROPPING);
  if (tag != nullptr && tag->size >= 16) {
    const auto edge = [&](int i) {
      return static_cast<int>(std::min<std::uint32_t>(AV_RL32(tag->data + 4 * i), kMaxFrameSide));
    };
    return {.left = edge(2), .top = edge(0), .right = edge(3), .bottom = edge(1)};
  }
#endif
  return {};
}

std::optional<bool> is_premultiplied([[maybe_unused]] const AVFrame& frame) {
#if LIBAVUTIL_VERSION_INT >= AV_VERSION_INT(60, 11, 100)
  if (frame.alpha_mode != AVALPHA_MODE_UNSPECIFIED) return frame.alpha_mode == AVALPHA_MODE_PREMULTIPLIED;
#endif
  return std::nullopt;
}

int index_entries(const AVStream& stream) {
#if LIBAVFORMAT_VERSION_MAJOR >= 59
  return avformat_index_get_entries_count(&stream);
#else
  return stream.nb_index_entries;
#endif
}

const AVIndexEntry* last_index_entry(AVStream& stream) {
  if (index_entries(stream) == 0) return nullptr;
#if LIBAVFORMAT_VERSION_MAJOR >= 59
  return avformat_index_get_entry(&stream, index_entries(stream) - 1);
#else
  return &stream.index_entries[stream.nb_index_entries - 1];
#endif
}

#ifdef VPIPE_HAS_CHANNEL_LAYOUT_STRUCT

namespace {

std::string text_of(const AVChannelLayout& layout) {
  std::array<char, 512> text{};
  av_channel_layout_describe(&layout, text.data(), text.size());
  return text.data();
}

}  // namespace

int channel_count(const AVCodecParameters& parameters) {
  return parameters.ch_layout.nb_channels;
}

std::string channel_layout_text(AVFrame& frame) {
  AVChannelLayout& layout = frame.ch_layout;
  if (layout.order == AV_CHANNEL_ORDER_UNSPEC) av_channel_layout_default(&layout, layout.nb_channels);
  return text_of(layout);
}

std::string usual_layout_text(int channels) {
  AVChannelLayout layout{};
  av_channel_layout_default(&layout, channels);
  return text_of(layout);
}

#else

namespace {

std::string text_of(int channels, std::uint64_t layout) {
  std::array<char, 512> text{};
  av_get_channel_layout_string(text.data(), text.size(), channels, layout);
  return text.data();
}

}  // namespace

int channel_count(const AVCodecParameters& parameters) {
  return parameters.channels;
}

std::string channel_layout_text(AVFrame& frame) {
  if (frame.channel_layout == 0) frame.channel_layout = av_get_default_channel_layout(frame.channels);
  return text_of(frame.channels, frame.channel_layout);
}

std::string usual_layout_text(int channels) {
  return text_of(channels, av_get_default_channel_layout(channels));
}

#endif

}  // namespace vpipe::io
