// FFmpeg's headers, owners for its resources, and all that differs between its versions from 4.4 on.
#pragma once

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavfilter/avfilter.h>
#include <libavfilter/buffersink.h>
#include <libavfilter/buffersrc.h>
#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libavutil/channel_layout.h>
#include <libavutil/cpu.h>
#include <libavutil/hwcontext.h>
#include <libavutil/imgutils.h>
#include <libavutil/intreadwrite.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>
#include <libavutil/video_enc_params.h>
#include <libswresample/swresample.h>
#include <libswscale/swscale.h>
}

#include <functional>
#include <memory>
#include <new>
#include <optional>
#include <span>
#include <string>
#include <type_traits>

#include "vpipe/frame.hpp"
#include "vpipe/settings.hpp"

namespace vpipe::io {

inline constexpr AVRational kMicroseconds{1, AV_TIME_BASE};

[[nodiscard]] constexpr AVCodecID codec_id_of(Standard codec) {
  return codec == Standard::hevc ? AV_CODEC_ID_HEVC : AV_CODEC_ID_H264;
}

/// Returns the layout of a stream's decoded pictures.
[[nodiscard]] AVPixelFormat coded_layout_of(const VideoFormat& format);

/// The denominators that turn a `MasteringDisplay` into FFmpeg's fractions.
constexpr int kChromaticityUnits = 50'000;
constexpr int kLuminanceUnits = 10'000;

struct FfmpegDeleter {
  void operator()(AVBufferPool* pool) const { av_buffer_pool_uninit(&pool); }
  void operator()(AVBufferRef* buffer) const { av_buffer_unref(&buffer); }
  void operator()(AVCodecContext* context) const { avcodec_free_context(&context); }
  void operator()(AVCodecParameters* parameters) const { avcodec_parameters_free(&parameters); }
  void operator()(AVFilterGraph* graph) const { avfilter_graph_free(&graph); }
  void operator()(AVFrame* frame) const { av_frame_free(&frame); }
  void operator()(AVPacket* packet) const { av_packet_free(&packet); }
  void operator()(AVSubtitle* subtitle) const { avsubtitle_free(subtitle); }
  void operator()(SwrContext* context) const { swr_free(&context); }
  void operator()(SwsContext* context) const { sws_freeContext(context); }
  void operator()(AVFormatContext* context) const {
    context->oformat != nullptr ? avformat_free_context(context) : avformat_close_input(&context);
  }
  void operator()(AVIOContext* context) const {
    av_free(context->buffer);
    avio_context_free(&context);
  }
};

template <class Resource>
using Owned = std::unique_ptr<Resource, FfmpegDeleter>;

/// Takes what one of FFmpeg's allocators returned.
template <class Resource>
[[nodiscard]] Owned<Resource> own(Resource* resource) {
  if (resource == nullptr) throw std::bad_alloc();
  return Owned<Resource>(resource);
}

class Dictionary {
 public:
  Dictionary() = default;
  Dictionary(const Dictionary&) = delete;
  Dictionary& operator=(const Dictionary&) = delete;
  ~Dictionary() { av_dict_free(&entries_); }

  void set(const char* key, const std::string& value) { av_dict_set(&entries_, key, value.c_str(), 0); }
  [[nodiscard]] AVDictionary** address() { return &entries_; }

 private:
  AVDictionary* entries_ = nullptr;
};

/// Returns an empty string if there is no such tag.
[[nodiscard]] std::string tag_of(const AVDictionary* tags, const char* key);

[[nodiscard]] std::string error_text(int status);

/// Throws `Error`, as "`failure`: FFmpeg's reason", if `status` is negative.
void check(int status, std::string_view failure);

/// Returns "num/den", which is how FFmpeg's options take a ratio.
[[nodiscard]] std::string ratio_text(AVRational ratio);

/// A view of a frame's first three planes.
[[nodiscard]] Picture picture_of(const AVFrame& frame);

[[nodiscard]] inline std::span<const std::uint8_t> bytes_of(const AVPacket& packet) {
  return {packet.data, static_cast<std::size_t>(packet.size)};
}

/// Gives an empty packet a copy of `bytes`.
void set_bytes(AVPacket& packet, std::span<const std::uint8_t> bytes);

[[nodiscard]] std::span<const std::uint8_t> extradata_of(const AVCodecParameters& parameters);
void set_extradata(AVCodecParameters& parameters, std::span<const std::uint8_t> bytes);

[[nodiscard]] Owned<AVCodecParameters> copy_of(const AVCodecParameters& parameters);

[[nodiscard]] AVStream& new_stream(AVFormatContext& muxer);

/// Returns an I/O context that reads, writes and seeks through these callbacks. Pass `nullptr` for those that
/// it lacks.
template <class Read, class Write, class Seek>
[[nodiscard]] Owned<AVIOContext> custom_io(int buffer_bytes, void* opaque, Read read, Write write,
                                           Seek seek) {
  auto* buffer = static_cast<std::uint8_t*>(av_malloc(buffer_bytes));
  if (buffer == nullptr) throw std::bad_alloc();
  constexpr int kWrites = std::is_null_pointer_v<Write> ? 0 : 1;
  return own(avio_alloc_context(buffer, buffer_bytes, kWrites, opaque, read, write, seek));
}

/// Returns the CRC-32 of `text` in decimal. It must not change, since files that users keep are named with
/// it.
[[nodiscard]] std::string checksum_of(const std::string& text);

// What differs between versions.

#if LIBAVUTIL_VERSION_INT >= AV_VERSION_INT(57, 28, 100)
#define VPIPE_HAS_CHANNEL_LAYOUT_STRUCT
#endif

[[nodiscard]] bool is_interlaced(const AVFrame& frame);
void mark_progressive(AVFrame& frame);
[[nodiscard]] bool is_key_frame(const AVFrame& frame);

/// The duration is in the time base of the frame's packet, and 0 means that it is unknown.
[[nodiscard]] std::int64_t& duration_of(AVFrame& frame);

/// Returns null if the container gives the stream none of that type.
[[nodiscard]] const std::uint8_t* side_data_of(const AVStream& stream, AVPacketSideDataType type);
/// These return the side data with its size, or an empty span if there is none.
[[nodiscard]] std::span<const std::uint8_t> side_data_bytes(const AVStream& stream,
                                                            AVPacketSideDataType type);
[[nodiscard]] std::span<const std::uint8_t> side_data_bytes(const AVPacket& packet,
                                                            AVPacketSideDataType type);
/// These give a muxer's stream, or a packet, a copy of `bytes` as side data.
void add_side_data(AVStream& stream, AVPacketSideDataType type, std::span<const std::uint8_t> bytes);
void add_side_data(AVPacket& packet, AVPacketSideDataType type, std::span<const std::uint8_t> bytes);
/// From FFmpeg 6.1 on, a decoder would put the stream's side data on each frame, in place of the packet's
/// own.
void remove_side_data(AVCodecParameters& parameters, AVPacketSideDataType type);

/// Returns what the container crops from each picture. FFmpeg reports it from version 7.1 on.
[[nodiscard]] Crop crop_of(const AVCodecParameters& parameters);

/// Returns nothing if the decoder does not say, which none does before FFmpeg 8.1.
[[nodiscard]] std::optional<bool> is_premultiplied(const AVFrame& frame);

[[nodiscard]] int index_entries(const AVStream& stream);
/// Returns null if the stream has no index.
[[nodiscard]] const AVIndexEntry* last_index_entry(AVStream& stream);

[[nodiscard]] int channel_count(const AVCodecParameters& parameters);

/// Copies the sample format, the rate and the channels.
void copy_audio_format(const AVFrame& from, AVFrame& to);

/// These name a layout as filters' options take it. Channels with no stated layout get the usual one for
/// their number.
[[nodiscard]] std::string channel_layout_text(AVFrame& frame);
[[nodiscard]] std::string usual_layout_text(int channels);

/// `Audio` is a codec's context or its parameters.
template <class Audio>
void set_usual_layout(Audio& audio, int channels) {
#ifdef VPIPE_HAS_CHANNEL_LAYOUT_STRUCT
  av_channel_layout_uninit(&audio.ch_layout);
  av_channel_layout_default(&audio.ch_layout, channels);
#else
  audio.channels = channels;
  audio.channel_layout = av_get_default_channel_layout(channels);
#endif
}

}  // namespace vpipe::io
