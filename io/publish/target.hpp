#pragma once

#include <functional>
#include <memory>
#include <string>

#include "io/live/watchdog.hpp"
#include "io/publish/address.hpp"
#include "io/publish/live_muxer.hpp"
#include "io/write/segments.hpp"

namespace vpipe::io {

/// A live output from one opening until it fails, which it does by throwing `Error`.
class Target {
 public:
  Target() = default;
  Target(const Target&) = delete;
  Target& operator=(const Target&) = delete;
  virtual ~Target() = default;

  /// The first is a key frame. A frame's `pos` is when it was taken, in microseconds since 1970.
  virtual void write(const AVPacket& packet) = 0;

  /// Called twice a second, whether or not packets come. True if the frames so far have left.
  virtual bool tick() { return is_up(); }

  virtual void finish() = 0;

  /// In place of `finish`, if the source itself has ended. A run that was stopped, or that failed, may be
  /// restarted.
  virtual void end() { finish(); }

  /// Whether anything has got through.
  [[nodiscard]] virtual bool is_up() const { return true; }

  /// Of all that it has written.
  [[nodiscard]] virtual std::int64_t bytes() const = 0;
};

/// The `StreamSet` lasts as long as the target.
using TargetOpener = std::function<std::unique_ptr<Target>(const StreamSet&)>;

// The arguments must outlive the results. The first two throw `Error` if there is no folder to write in.
[[nodiscard]] TargetOpener recording_opener(const Address& address);
[[nodiscard]] TargetOpener hls_opener(const Address& address);
[[nodiscard]] TargetOpener pipe_opener(const Address& address, Watchdog& watchdog);
[[nodiscard]] TargetOpener url_opener(const Address& address, Watchdog& watchdog);

}  // namespace vpipe::io
