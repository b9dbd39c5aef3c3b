#pragma once

#include <memory>
#include <string>

#include "vpipe/export.h"
#include "vpipe/io/reader.hpp"

namespace vpipe::io {

enum class RtspTransport { tcp, udp };

/// How an input's frames come.
enum class Pace {
  automatic,  ///< `live` for a camera or a stream, and `unpaced` for a file or a pipe.
  live,       ///< When the source sends them. Frames are dropped if the encoder cannot keep up.
  realtime,   ///< As `automatic`, but a file or a pipe is read at its own pace, as if it were a camera.
  unpaced,    ///< As fast as the encoder and the outputs take them, once, with none dropped.
};

struct FeedInputOptions {
  /// Its `input` may also be a V4L2 camera, as in `/dev/video0?size=1280x720&rate=30&format=mjpeg`. What the
  /// name leaves out is `raw_size`, `frame_rate` and `camera_format`, or else the camera's choice.
  ReaderOptions reading{};
  std::string camera_format{};  ///< "mjpeg", "yuyv", "nv12" and so on.
  Pace pace = Pace::automatic;
  double timeout_s = 5;   ///< A live source that gives no video for this long is lost.
  bool reconnect = true;  ///< A source that is lost, or absent at the start, is retried until it returns.
  RtspTransport rtsp_transport = RtspTransport::tcp;
  std::string name{};  ///< What messages and metrics call it, in place of its address.
};

class Connector;

/// Where a `Feed` gets its frames.
class VPIPE_API FeedInput {
 public:
  /// Opens nothing. Throws `UsageError` for wrong options.
  explicit FeedInput(FeedInputOptions options);
  FeedInput(FeedInput&& other) noexcept;
  FeedInput& operator=(FeedInput&& other) noexcept;
  ~FeedInput();

  /// For messages: it holds no password.
  [[nodiscard]] std::string name() const;

  /// Whether `is_live` must ask an HTTP server, since the name could be a file's or a camera's.
  [[nodiscard]] bool must_ask() const;

  /// Whether it is a camera or a stream with no end. A server that it asks may block it for the timeout; one
  /// that does not answer counts as a camera. The feed goes on with that connection. One thread at a time.
  [[nodiscard]] bool is_live();

 private:
  friend class Feed;

  std::unique_ptr<Connector> connector_;
};

/// Whether `input` names a V4L2 device, which need not be plugged in.
[[nodiscard]] VPIPE_API bool is_camera(const std::string& input);

}  // namespace vpipe::io
