#pragma once

#include <memory>
#include <string>

#include "vpipe/c/export.h"
#include "vpipe/io/reader.hpp"

namespace vpipe::io {

enum class RtspTransport { tcp, udp };

/// Sets the speed at which an input is read.
enum class Pace {
  automatic,  ///< A camera or a stream is `live`, and a file or a pipe is `unpaced`.
  live,       ///< Frames come when the source sends them, and are dropped if the encoder is too slow.
  /// This is like `automatic`, but a file or a pipe is read at its own pace, as if it were a camera.
  realtime,
  unpaced,  ///< The input is read once, as fast as the encoder and the outputs go. Nothing is dropped.
};

struct FeedInputOptions {
  /// `reading.input` may also name a V4L2 camera, as in `/dev/video0?size=1280x720&rate=30&format=mjpeg`.
  /// What the name leaves out is taken from `raw_size`, `frame_rate` and `camera_format`, or else left to the
  /// camera.
  ReaderOptions reading{};
  std::string camera_format{};  ///< A format such as "mjpeg", "yuyv" or "nv12".
  Pace pace = Pace::automatic;
  double timeout_s = 5;   ///< A live source that gives no video for this long is lost.
  bool reconnect = true;  ///< A source that is lost, or absent at the start, is retried until it returns.
  RtspTransport rtsp_transport = RtspTransport::tcp;
  std::string name{};  ///< Messages and metrics use this name in place of the address.
};

class Connector;

/// The camera, stream or file from which a `Feed` gets its frames.
class VPIPE_API FeedInput {
 public:
  /// Checks the options, and opens nothing. Throws `UsageError` for wrong options.
  explicit FeedInput(FeedInputOptions options);
  FeedInput(FeedInput&& other) noexcept;
  FeedInput& operator=(FeedInput&& other) noexcept;
  ~FeedInput();

  /// Returns the name for messages, which holds no password.
  [[nodiscard]] std::string name() const;

  /// Whether `is_live` must ask an HTTP server, since the name could be a file's or a camera's.
  [[nodiscard]] bool must_ask() const;

  /// Returns whether the input is a camera or a stream with no end. If it must ask a server, it may block for
  /// the timeout, and a server that does not answer counts as a camera. The feed then goes on with that
  /// connection. One thread at a time may call it.
  [[nodiscard]] bool is_live();

 private:
  friend class Feed;

  std::unique_ptr<Connector> connector_;
};

/// Whether `input` names a V4L2 device, which need not be plugged in.
[[nodiscard]] VPIPE_API bool is_camera(const std::string& input);

}  // namespace vpipe::io
