#include "io/mux/container.hpp"

#include <algorithm>
#include <string_view>

#include "io/files/links.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/names.hpp"
#include "vpipe/io/values.hpp"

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

Container known_container(const Known& known, const std::string& path, bool is_piped, Standard codec) {
  if (known.kind == Kind::hls && is_piped)
    throw Error("cannot write " + path + ": HLS is a playlist and its segments, so it needs a file's name");
  if (known.kind == Kind::flv && codec == Standard::hevc) {
    throw UsageError("cannot write " + path +
                     ": FLV carries only H.264; give `codec = h264`, or write MP4, MOV, Matroska or MPEG-TS");
  }
  Container container{known.kind, known.muxer, known.name, is_piped, codec};
  if (container.is_fragmented_hls()) container.muxer = "mp4";
  return container;
}

std::optional<Container> container_for(const std::string& path, const std::string& format, bool is_piped,
                                       Standard codec) {
  const std::string extension = format.empty() ? extension_of(path) : "." + format;
  const auto is = [&](const char* extensions) { return av_match_ext(extension.c_str(), extensions) != 0; };
  const auto named = codec_of_extension(extension);
  if (named == codec || is("bin")) return std::nullopt;
  if (named) {
    throw UsageError("cannot write " + path + ": " + extension + " stands for raw " + title_of(*named) +
                     ", and the video is " + title_of(codec) + "; give `codec = " + word_for(*named) +
                     "`, or use " + raw_extensions(codec));
  }
  if (const Known* known = std::ranges::find_if(kKnown, is, &Known::extensions); known != std::end(kKnown))
    return known_container(*known, path, is_piped, codec);
  if (format.empty() && is_piped) return std::nullopt;
  const AVOutputFormat* other = av_guess_format(nullptr, extension.c_str(), nullptr);
  if (other != nullptr && (other->flags & AVFMT_NOFILE) == 0 && other->video_codec != AV_CODEC_ID_NONE &&
      muxer_takes(other->name, codec_id_of(codec)) && !is("webm")) {
    return Container{Kind::other, other->name, other->name, false, codec};
  }
  const bool has_flv = codec == Standard::h264;
  if (!format.empty()) {
    throw UsageError(std::string("the format is mp4, mov, mkv, ts, ") + (has_flv ? "flv, " : "") + "hls or " +
                     word_for(codec) + ", not '" + format + "'");
  }
  throw Error("cannot write " + path + ": for " + title_of(codec) +
              ", its name must end in .mp4, .mov, .mkv, .ts" + (has_flv ? ", .flv" : "") +
              " or .m3u8, or raw in " + raw_extensions(codec));
}

}  // namespace

Container raw_stream(Standard codec) {
  return {Kind::other, codec == Standard::hevc ? "hevc" : "h264", "raw " + title_of(codec), false, codec};
}

std::string raw_extensions(Standard codec) {
  return codec == Standard::hevc ? ".bin, .hevc, .h265 or .265" : ".bin, .h264 or .264";
}

std::optional<Standard> codec_of_extension(const std::string& extension) {
  if (av_match_ext(extension.c_str(), "h264,264") != 0) return Standard::h264;
  if (av_match_ext(extension.c_str(), "hevc,h265,265") != 0) return Standard::hevc;
  return std::nullopt;
}

// FFmpeg would write more than these, such as Vorbis in MP4, but only FFmpeg would play it.
bool Container::holds(const AVCodecParameters& track) const {
  const AVCodecID id = track.codec_id;
  const bool is_common = is_among(id, {AV_CODEC_ID_AAC, AV_CODEC_ID_MP3, AV_CODEC_ID_AC3, AV_CODEC_ID_EAC3});
  const bool is_iso_common = (is_common && (id != AV_CODEC_ID_MP3 || track.sample_rate >= 16000)) ||
                             is_among(id, {AV_CODEC_ID_ALAC, AV_CODEC_ID_MOV_TEXT});
  // A header that has left through a pipe, or before the fragments, cannot wait for what ADTS says only in
  // its packets.
  const bool has_early_header = is_fragmented_hls() || (is_piped && (is_iso() || kind == Kind::matroska));
  if (id == AV_CODEC_ID_AAC && track.extradata_size == 0 && has_early_header) return false;
  switch (kind) {
    case Kind::mp4:
      return is_iso_common || is_among(id, {AV_CODEC_ID_OPUS, AV_CODEC_ID_FLAC});
    case Kind::mov:
      return is_iso_common ||
             is_among(id, {AV_CODEC_ID_PCM_S16LE, AV_CODEC_ID_PCM_S16BE, AV_CODEC_ID_PCM_S24LE,
                           AV_CODEC_ID_PCM_S24BE, AV_CODEC_ID_PCM_S32LE, AV_CODEC_ID_PCM_S32BE,
                           AV_CODEC_ID_PCM_F32LE, AV_CODEC_ID_PCM_F32BE});
    case Kind::matroska:
      return track.codec_type == AVMEDIA_TYPE_ATTACHMENT || muxer_takes(muxer, id);
    case Kind::ts:
      return is_common ||
             is_among(id, {AV_CODEC_ID_MP2, AV_CODEC_ID_AAC_LATM, AV_CODEC_ID_DTS, AV_CODEC_ID_OPUS,
                           AV_CODEC_ID_DVB_SUBTITLE, AV_CODEC_ID_DVB_TELETEXT});
    case Kind::hls:
      return is_common && (id != AV_CODEC_ID_MP3 || !is_fragmented_hls());
    case Kind::flv:
      return id == AV_CODEC_ID_AAC || (id == AV_CODEC_ID_MP3 && 44100 % track.sample_rate == 0);
    default:
      return track.codec_type == AVMEDIA_TYPE_AUDIO && muxer_takes(muxer, id);
  }
}

bool Container::holds_aac() const {
  return kind != Kind::other || muxer_takes(muxer, AV_CODEC_ID_AAC);
}

AVCodecID Container::text_codec() const {
  return is_iso() ? AV_CODEC_ID_MOV_TEXT : kind == Kind::matroska ? AV_CODEC_ID_SUBRIP : AV_CODEC_ID_NONE;
}

std::optional<Container> choose_container(const std::string& path, const std::string& format,
                                          Standard codec) {
  if (is_url(path))
    throw Error("cannot write " + shown_name(path) + ": this output is a file or a pipe, not a URL");
  require_no_terminal(path);
  return container_for(path, format, is_written_in_place(path), codec);
}

std::optional<Container> choose_container(const Sink& sink, const std::string& format, Standard codec) {
  auto container = container_for("to a sink", format.empty() ? "mp4" : format, true, codec);
  if (container) container->is_piped = sink.streamed;
  return container;
}

}  // namespace vpipe::io
