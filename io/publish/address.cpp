#include "io/publish/address.hpp"

#include <utility>

#include "io/base/passwords.hpp"
#include "io/base/time.hpp"
#include "io/base/url.hpp"
#include "io/files/links.hpp"
#include "io/write/segments.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/names.hpp"

namespace vpipe::io {
namespace {

constexpr double kHlsSegmentSeconds = 2;

Container container_for_url(const std::string& url, const PublishOptions& options) {
  const Standard codec = options.codec;
  using Kind = Container::Kind;
  if (has_scheme(url, "rtsp,rtsps")) return {Kind::other, "rtsp", "RTSP", false, codec};
  if (has_scheme(url, "rtmp,rtmps")) {
    if (codec == Standard::h264) return {Kind::flv, "flv", "FLV"};
    throw UsageError("cannot write " + shown_name(url) +
                     ": RTMP carries only H.264; give `codec = h264`, or publish over RTSP or SRT");
  }
  if (has_scheme(url, "rtp")) return {Kind::other, "rtp_mpegts", "RTP", false, codec};
  if (!has_scheme(url, "srt,udp,tcp")) {
    throw UsageError("cannot write " + shown_name(url) +
                     ": a URL to publish to is of rtsp, rtmp, srt, udp, rtp or tcp; for HLS, name a file");
  }
  return choose_container(Sink{.streamed = true}, options.format.empty() ? "ts" : options.format, codec)
      .value_or(raw_stream(codec));
}

}  // namespace

void validate(const PublishOptions& options) {
  require_timeout(options.timeout_s);
  if (options.segment_s) std::ignore = segment_length_of(*options.segment_s);
  if (options.keep_bytes && !options.segment_s)
    throw UsageError("`keep_bytes` deletes the oldest segments, so it needs `segment_s`");
  if (options.keep_s && !options.segment_s)
    throw UsageError("`keep_s` deletes the oldest segments, so it needs `segment_s`");
  if (options.keep_s && !(*options.keep_s >= 1)) throw UsageError("`keep_s` must be at least 1 second");
  if (options.keep_bytes && *options.keep_bytes < 1000) {
    const std::string bytes = std::to_string(*options.keep_bytes);
    throw UsageError("`keep_bytes` counts bytes, and " + bytes + " is too few: did you mean " + bytes + "G?");
  }
}

Address::Address(std::string output, PublishOptions publishing)
    : path(std::move(output)),
      name(path == "-" ? "standard output" : shown_name(path)),
      options(std::move(publishing)) {
  validate(options);
  if (is_url(path)) {
    container = container_for_url(path, options);
    path = url_for_ffmpeg(path);
    return;
  }
  const auto chosen = choose_container(path, options.format, options.codec);
  if (chosen && chosen->kind == Container::Kind::other) {
    throw Error("cannot write " + name + ": " + chosen->name +
                " does not play until it is finished; record as .mp4, .mov, .mkv, .ts" +
                (options.codec == Standard::h264 ? ", .flv or .h264" : " or .hevc"));
  }
  container = chosen.value_or(container);
  kind = container.kind == Container::Kind::hls ? Kind::hls
         : is_written_in_place(path)            ? Kind::pipe
                                                : Kind::recording;
}

std::optional<std::int64_t> Address::segment_length() const {
  if (kind == Kind::hls) return segment_length_of(options.segment_s.value_or(kHlsSegmentSeconds));
  if (kind == Kind::recording && options.segment_s) return segment_length_of(*options.segment_s);
  return std::nullopt;
}

void require_live_output(const std::string& output, const PublishOptions& options) {
  const Address address(output, options);
}

}  // namespace vpipe::io
