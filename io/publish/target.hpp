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

  /// The first packet is a key frame. A frame's `pos` is when it was taken, in microseconds since 1970.
  virtual void write(const AVPacket& packet) = 0;

  /// It is called twice a second, whether or not packets come. Returns true if the frames so far have left
  /// the process.
  virtual bool tick() { return is_up(); }

  virtual void finish() = 0;

  /// It is called in place of `finish` if the source itself has ended. A run that was stopped, or that
  /// failed, may be restarted.
  virtual void end() { finish(); }

  /// Whether no packet has come for so long that it should be finished. The next one then opens a new target.
  [[nodiscard]] virtual bool has_waited_too_long() const { return false; }

  /// Whether anything has got through.
  [[nodiscard]] virtual bool is_up() const { return true; }

  /// Returns the size of all that it has written.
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
