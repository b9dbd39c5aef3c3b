#include <utility>

#include "live/retries.hpp"
#include "publish/target.hpp"
#include "timeout.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/log.hpp"
#include "vpipe/io/paths.hpp"
#include "write/links.hpp"

namespace vpipe::io {
namespace {

constexpr double kHlsSegmentSeconds = 2;
constexpr double kShortestSegmentSeconds = 0.1;

Container container_for_url(const std::string& url, const std::string& format) {
  using Kind = Container::Kind;
  if (has_scheme(url, "rtsp,rtsps")) return {Kind::other, "rtsp", "RTSP"};
  if (has_scheme(url, "rtmp,rtmps")) return {Kind::flv, "flv", "FLV"};
  if (has_scheme(url, "rtp")) return {Kind::other, "rtp_mpegts", "RTP"};
  if (!has_scheme(url, "srt,udp,tcp")) {
    throw UsageError("cannot write " + without_passwords(url) +
                     ": a URL to publish to is of rtsp, rtmp, srt, udp, rtp or tcp; for HLS, name a file");
  }
  return choose_container(Sink{.streamed = true}, format.empty() ? "ts" : format).value_or(raw_h264());
}

void require_sound_options(const PublishOptions& options) {
  require_timeout(options.timeout_s);
  if (options.segment_s && !(*options.segment_s >= kShortestSegmentSeconds))
    throw UsageError("--segment must be at least 0.1 seconds");
  if (options.keep_bytes && !options.segment_s)
    throw UsageError("--keep deletes the oldest segments, so it needs --segment");
  if (options.keep_bytes && *options.keep_bytes < 1000) {
    const std::string bytes = std::to_string(*options.keep_bytes);
    throw UsageError("--keep counts bytes, and " + bytes + " is too few: did you mean " + bytes + "G?");
  }
}

}  // namespace

Address::Address(std::string output, PublishOptions publishing)
    : path(std::move(output)),
      name(path == "-" ? "standard output" : without_passwords(path)),
      options(std::move(publishing)) {
  require_sound_options(options);
  if (is_url(path)) {
    container = container_for_url(path, options.format);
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
  if (kind == Kind::hls) return to_microseconds(options.segment_s.value_or(kHlsSegmentSeconds));
  if (kind == Kind::recording && options.segment_s) return to_microseconds(*options.segment_s);
  return std::nullopt;
}

void require_live_output(const std::string& output, const PublishOptions& options) {
  const Address address(output, options);
}

}  // namespace vpipe::io
