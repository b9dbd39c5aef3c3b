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

Container container_for_url(const std::string& url, const std::string& format) {
  using Kind = Container::Kind;
  if (has_scheme(url, "rtsp,rtsps")) return {Kind::other, "rtsp", "RTSP"};
  if (has_scheme(url, "rtmp,rtmps")) return {Kind::flv, "flv", "FLV"};
  if (has_scheme(url, "rtp")) return {Kind::other, "rtp_mpegts", "RTP"};
  if (!has_scheme(url, "srt,udp,tcp")) {
    throw UsageError("cannot write " + shown_name(url) +
                     ": a URL to publish to is of rtsp, rtmp, srt, udp, rtp or tcp; for HLS, name a file");
  }
  return choose_container(Sink{.streamed = true}, format.empty() ? "ts" : format).value_or(raw_h264());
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
    container = container_for_url(path, options.format);
    path = url_for_ffmpeg(path);
    return;
  }
  const auto chosen = choose_container(path, options.format);
  if (chosen && chosen->kind == Container::Kind::other) {
    throw Error("cannot write " + name + ": " + chosen->name +
                " does not play until it is finished; record as .mp4, .mov, .mkv, .ts, .flv or .h264");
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
