#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/capture/camera.hpp"
#include "io/decode/decoder.hpp"
#include "io/extras/extras.hpp"
#include "io/live/watchdog.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {

/// The frame rate of a source that states none.
inline constexpr AVRational kAssumedLiveRate{25, 1};

/// A live source from one opening until it is lost. Every failure is an `Error` that names the cause.
class Connection {
 public:
  Connection() = default;
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  virtual ~Connection() = default;

  /// Whether the source has a length, as a file on a web server does.
  [[nodiscard]] virtual bool has_end() const { return false; }

  /// Reads just enough to learn the source's streams. Call it before the members below. `read` still gives
  /// those packets.
  virtual void find_streams() {}

  [[nodiscard]] virtual CodedVideo video() const = 0;
  [[nodiscard]] virtual std::optional<Track> audio() const { return std::nullopt; }
  [[nodiscard]] virtual HeaderExtras header_extras() const { return {}; }
  [[nodiscard]] virtual AVRational frame_rate() const = 0;
  /// Whether seconds of video come at once, as segments of HLS do.
  [[nodiscard]] virtual bool comes_in_lumps() const { return false; }
  /// Whether its timestamps come from another clock than ours.
  [[nodiscard]] virtual bool has_own_clock() const { return false; }

  struct Arrival {
    /// It is of `kVideo` or `kAudio`, with times in microseconds. It is null at the end of standard input.
    Owned<AVPacket> packet;
    std::int64_t moment;
    int damage;                    ///< Counts the damage that was met since the last packet.
    std::optional<Track> audio{};  ///< It comes with the first packet of audio.
    std::vector<Track>
        unused{};  ///< The tracks that are passed over, each with the first packet after it appears.
  };

  /// Blocks for at most the timeout, counted from the last packet of video.
  virtual Arrival read() = 0;
};

// `options` and `watchdog` must outlive the connection.

/// Connects to a URL or a pipe.
[[nodiscard]] std::unique_ptr<Connection> connect_to_stream(const FeedInputOptions& options,
                                                            Watchdog& watchdog);
[[nodiscard]] std::unique_ptr<Connection> connect_to_camera(const FeedInputOptions& options,
                                                            Watchdog& watchdog, const std::string& path,
                                                            const CameraMode& mode);

[[nodiscard]] inline bool has_only_key_frames(AVCodecID codec) {
  const AVCodecDescriptor* descriptor = avcodec_descriptor_get(codec);
  return descriptor != nullptr && (descriptor->props & AV_CODEC_PROP_INTRA_ONLY) != 0;
}

/// An HTTP server answered, but with no video.
class NoSuchStream : public Error {
 public:
  using Error::Error;
};

}  // namespace vpipe::io
