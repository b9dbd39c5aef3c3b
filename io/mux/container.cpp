#include "io/mux/container.hpp"

#include <algorithm>
#include <string_view>

#include "io/files/links.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/names.hpp"

namespace vpipe::io {
namespace {

using Kind = Container::Kind;

struct Known {
  const char* extensions;
  Kind kind;
  const char* muxer;
  const char* name;
};

constexpr Known kKnown[] = {
    {"mp4,m4v", Kind::mp4, "mp4", "MP4"},
    {"mov", Kind::mov, "mov", "MOV"},
    {"mkv,matroska", Kind::matroska, "matroska", "Matroska"},
    {"ts,mts,m2ts,mpegts", Kind::ts, "mpegts", "MPEG-TS"},
    {"m3u8,hls", Kind::hls, "mpegts", "HLS"},
    {"flv", Kind::flv, "flv", "FLV"},
};

bool is_among(AVCodecID codec, std::initializer_list<AVCodecID> codecs) {
  return std::ranges::count(codecs, codec) != 0;
}

bool muxer_takes(const char* muxer, AVCodecID codec) {
  return avformat_query_codec(av_guess_format(muxer, nullptr, nullptr), codec, FF_COMPLIANCE_NORMAL) == 1;
}

std::optional<Container> container_for(const std::string& path, const std::string& format, bool is_piped) {
  const std::string extension = format.empty() ? extension_of(path) : "." + format;
  const auto is = [&](const char* extensions) { return av_match_ext(extension.c_str(), extensions) != 0; };
  if (is("bin,h264,264")) return std::nullopt;
  if (const Known* known = std::ranges::find_if(kKnown, is, &Known::extensions); known != std::end(kKnown)) {
    if (known->kind == Kind::hls && is_piped) {
      throw Error("cannot write " + path + ": HLS is a playlist and its segments, so it needs a file's name");
    }
    return Container{known->kind, known->muxer, known->name, is_piped};
  }
  if (format.empty() && is_piped) return std::nullopt;
  const AVOutputFormat* other = av_guess_format(nullptr, extension.c_str(), nullptr);
  if (other != nullptr && (other->flags & AVFMT_NOFILE) == 0 && other->video_codec != AV_CODEC_ID_NONE &&
      muxer_takes(other->name, kOutputCodec) && !is("webm")) {
    return Container{Kind::other, other->name, other->name};
  }
  if (!format.empty())
    throw UsageError("the format is mp4, mov, mkv, ts, flv, hls or h264, not '" + format + "'");
  throw Error("cannot write " + path +
              ": for H.264, its name must end in .mp4, .mov, .mkv, .ts, .flv or .m3u8, or raw in .bin, .h264 "
              "or .264");
}

}  // namespace

// FFmpeg would write more than these, such as Vorbis in MP4, but only FFmpeg would play it.
bool Container::holds(const AVCodecParameters& track) const {
  const AVCodecID codec = track.codec_id;
  const bool is_common =
      is_among(codec, {AV_CODEC_ID_AAC, AV_CODEC_ID_MP3, AV_CODEC_ID_AC3, AV_CODEC_ID_EAC3});
  const bool is_iso_common = (is_common && (codec != AV_CODEC_ID_MP3 || track.sample_rate >= 16000)) ||
                             is_among(codec, {AV_CODEC_ID_ALAC, AV_CODEC_ID_MOV_TEXT});
  // A header that has left through a pipe cannot wait for what ADTS says only in its packets.
  if (codec == AV_CODEC_ID_AAC && track.extradata_size == 0 && is_piped &&
      (is_iso() || kind == Kind::matroska))
    return false;
  switch (kind) {
    case Kind::mp4:
      return is_iso_common || is_among(codec, {AV_CODEC_ID_OPUS, AV_CODEC_ID_FLAC});
    case Kind::mov:
      return is_iso_common ||
             is_among(codec, {AV_CODEC_ID_PCM_S16LE, AV_CODEC_ID_PCM_S16BE, AV_CODEC_ID_PCM_S24LE,
                              AV_CODEC_ID_PCM_S24BE, AV_CODEC_ID_PCM_S32LE, AV_CODEC_ID_PCM_S32BE,
                              AV_CODEC_ID_PCM_F32LE, AV_CODEC_ID_PCM_F32BE});
    case Kind::matroska:
      return track.codec_type == AVMEDIA_TYPE_ATTACHMENT || muxer_takes(muxer, codec);
    case Kind::ts:
      return is_common ||
             is_among(codec, {AV_CODEC_ID_MP2, AV_CODEC_ID_AAC_LATM, AV_CODEC_ID_DTS, AV_CODEC_ID_OPUS,
                              AV_CODEC_ID_DVB_SUBTITLE, AV_CODEC_ID_DVB_TELETEXT});
    case Kind::hls:
      return is_common;
    case Kind::flv:
      return codec == AV_CODEC_ID_AAC || (codec == AV_CODEC_ID_MP3 && 44100 % track.sample_rate == 0);
    default:
      return track.codec_type == AVMEDIA_TYPE_AUDIO && muxer_takes(muxer, codec);
  }
}

bool Container::holds_aac() const {
  return kind != Kind::other || muxer_takes(muxer, AV_CODEC_ID_AAC);
}

AVCodecID Container::text_codec() const {
  return is_iso() ? AV_CODEC_ID_MOV_TEXT : kind == Kind::matroska ? AV_CODEC_ID_SUBRIP : AV_CODEC_ID_NONE;
}

std::optional<Container> choose_container(const std::string& path, const std::string& format) {
  if (is_url(path))
    throw Error("cannot write " + shown_name(path) + ": this output is a file or a pipe, not a URL");
  require_no_terminal(path);
  return container_for(path, format, is_written_in_place(path));
}

std::optional<Container> choose_container(const Sink& sink, const std::string& format) {
  auto container = container_for("to a sink", format.empty() ? "mp4" : format, true);
  if (container) container->is_piped = sink.streamed;
  return container;
}

}  // namespace vpipe::io
