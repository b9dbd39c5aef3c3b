// What the C API's tests share.
#pragma once

#include <memory>
#include <string>

#include "tests/support/catch.hpp"
#include "tests/support/encoding.hpp"
#include "vpipe/vpipe.h"

namespace vpipe::test {

inline void ok(vpipe_status status) {
  INFO(vpipe_last_error());
  REQUIRE(status == VPIPE_OK);
}

inline void refused(vpipe_status status, const std::string& cause, vpipe_status kind = VPIPE_ERROR_USAGE) {
  const std::string message = vpipe_last_error();
  CAPTURE(cause, message);
  CHECK(status == kind);
  CHECK(message.find(cause) != std::string::npos);
}

inline vpipe_video_format c_format(const Video& video) {
  vpipe_video_format format;
  ok(vpipe_video_format_init(&format, sizeof format));
  format.width = video.format.width;
  format.height = video.format.height;
  format.frame_rate = {video.format.frame_rate.num, video.format.frame_rate.den};
  return format;
}

inline vpipe_settings c_defaults() {
  vpipe_settings settings;
  ok(vpipe_settings_init(&settings, sizeof settings));
  return settings;
}

/// With the pts that `encode` gives it.
inline vpipe_frame c_frame(const Video& video, std::size_t index) {
  const auto [y, u, v] = video.picture(index);
  return {.size = sizeof(vpipe_frame),
          .planes = {{y.data, y.pitch}, {u.data, u.pitch}, {v.data, v.pitch}},
          .pts = 10 * static_cast<std::int64_t>(index)};
}

using CEncoder = std::unique_ptr<vpipe_encoder, decltype(&vpipe_encoder_close)>;

inline CEncoder c_open(const vpipe_video_format& format, const vpipe_settings* settings = nullptr) {
  vpipe_encoder* encoder = nullptr;
  ok(vpipe_encoder_open(&format, settings, &encoder));
  return {encoder, vpipe_encoder_close};
}

/// Finishes a stream that is short enough for the ring, and gives its bytes.
inline Bytes c_drain(const CEncoder& encoder, std::vector<vpipe_packet>* packets = nullptr) {
  ok(vpipe_encoder_finish(encoder.get()));
  Bytes stream;
  vpipe_packet packet{sizeof packet};
  for (vpipe_status status; (status = vpipe_encoder_receive(encoder.get(), &packet)) != VPIPE_END;) {
    ok(status);
    stream.insert(stream.end(), packet.data, packet.data + packet.bytes);
    if (packets != nullptr) packets->push_back(packet);
  }
  return stream;
}

inline Bytes drain(Encoder& encoder) {
  return run(encoder, {}, {}).stream;
}

}  // namespace vpipe::test
