#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "capture/camera.hpp"
#include "decode/decoder.hpp"
#include "extras/extras.hpp"
#include "live/watchdog.hpp"
#include "read/pipe_input.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {

/// A live source from one opening until it is lost. Every failure is an `Error` that names the cause.
class Connection {
 public:
  /// To a URL or a pipe. `options` and `watchdog` must outlive it.
  Connection(const FeedInputOptions& options, Watchdog& watchdog);
  Connection(const FeedInputOptions& options, Watchdog& watchdog, const std::string& path,
             const CameraMode& mode);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { watchdog_.allow_goodbye(); }

  /// Whether it has a length, as a file on a web server does.
  [[nodiscard]] bool has_end() const;

  /// Before the rest: reads as little as will tell what it holds. `read` gives those packets too.
  void find_streams();

  [[nodiscard]] CodedVideo video() const;
  [[nodiscard]] std::optional<Track> audio() const;
  [[nodiscard]] AVRational frame_rate() const { return frame_rate_; }
  [[nodiscard]] bool has_only_key_frames() const;
  /// Whether seconds of it come at once, as segments of HLS do.
  [[nodiscard]] bool comes_in_lumps() const;

  struct Arrival {
    Owned<AVPacket> packet;  ///< Of `kVideo` or `kAudio`, with both times, in microseconds. Null ends "-".
    std::int64_t moment;
    int damage;  ///< How often that was met on the way.
  };

  /// Blocks for at most the timeout, counted from the last packet of video.
  Arrival read();

 private:
  void open(const std::string& url, const char* format, Dictionary& options);
  void arm();
  [[noreturn]] void fail(int status) const;
  void stamp(AVPacket& packet, std::int64_t& moment);
  void keep_open_for(AVPacket& packet) const;

  const FeedInputOptions& options_;
  Watchdog& watchdog_;
  std::string name_;
  std::optional<std::string> camera_;
  std::optional<PipeInput> pipe_;
  std::shared_ptr<AVFormatContext> context_;
  AVStream* video_ = nullptr;
  AVStream* audio_ = nullptr;
  AVCodecID codec_ = AV_CODEC_ID_NONE;
  AVRational frame_rate_{};
  bool has_timestamps_ = true;
  std::optional<std::int64_t> opened_;  ///< Until the first packet, which has waited since about then.
  std::int64_t last_frame_came_ = 0;
  std::optional<std::int64_t> last_timestamp_;
};

/// The camera's bus has no room for the mode that was asked for.
class BusIsFull : public Error {
 public:
  using Error::Error;
};

/// An HTTP server answered, but with no video.
class NoSuchStream : public Error {
 public:
  using Error::Error;
};

}  // namespace vpipe::io
