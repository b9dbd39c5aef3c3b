#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>

#include "io/capture/connector.hpp"
#include "io/capture/live_audio.hpp"
#include "io/live/drop_log.hpp"
#include "vpipe/io/nvdec.hpp"

namespace vpipe::io {

inline constexpr const char* kEncoderIsSlow = "the encoder cannot keep up";

/// Returns how many frames may wait for the encoder: a tenth of a second's, to ride out a key frame.
[[nodiscard]] inline int most_waiting_frames(std::int64_t period) {
  return static_cast<int>(
      std::clamp<std::int64_t>(101 * kMillisecond / std::max<std::int64_t>(period, 1), 2, 12));
}

/// Gives a feed its frames, with timestamps that rise. One thread calls `begin` and `next`, and any thread
/// may call the rest.
class FrameSource {
 public:
  /// Everything that it refers to must outlive the source.
  struct Context {
    Connector& connector;
    std::shared_ptr<Nvdec> nvdec;
    LiveAudio* sound;  ///< Null if no audio is wanted.
    DropLog& drops;
  };

  struct Next {
    std::optional<Frame> frame{};  ///< Valid until the next call.
    bool follows_outage = false;   ///< The source was lost before this frame.
    bool ends = false;
  };

  struct Health {
    bool up = false;
    std::int64_t reconnects = 0;
    std::int64_t decode_errors = 0;
    std::int64_t nvdec_frames = 0;
  };

  FrameSource() = default;
  FrameSource(const FrameSource&) = delete;
  FrameSource& operator=(const FrameSource&) = delete;
  virtual ~FrameSource() = default;

  /// Blocks for the first frame. Empty if it was stopped before that.
  virtual std::optional<VideoFormat> begin() = 0;

  /// Call it once `begin` has given a format.
  [[nodiscard]] virtual HeaderExtras header_extras() const = 0;

  /// Returns the oldest frame that is not too late, or no frame if the source is quiet until `deadline`.
  /// Throws `Error` if the source is lost for good.
  virtual Next next(std::int64_t deadline) = 0;

  /// The caller must stop the connector's watchdog too.
  virtual void stop() = 0;

  [[nodiscard]] virtual Health health() const = 0;
};

/// Returns the frames of a camera or a stream, which are read and decoded on threads of their own.
[[nodiscard]] std::unique_ptr<FrameSource> live_frames(const FrameSource::Context& context);

/// Returns the frames of a file or a pipe. If they are `paced`, each comes at its own time.
[[nodiscard]] std::unique_ptr<FrameSource> stored_frames(const FrameSource::Context& context, bool paced);

}  // namespace vpipe::io
