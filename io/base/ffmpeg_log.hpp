#pragma once

#include <atomic>
#include <string>

namespace vpipe::io {

/// Notices the errors that one demuxer or decoder logs, on whatever thread. FFmpeg steps over much damage
/// with no other sign. It notices nothing without `capture_ffmpeg_log`.
class ErrorLogWatcher {
 public:
  /// `source` is an `AVFormatContext`, or a codec context's `opaque`, which its threads' copies share.
  explicit ErrorLogWatcher(const void* source, bool minds_corrupt_packets = true);
  ErrorLogWatcher(const ErrorLogWatcher&) = delete;
  ErrorLogWatcher& operator=(const ErrorLogWatcher&) = delete;
  ~ErrorLogWatcher();

  /// Returns whether an error was logged since the last call.
  bool take() { return heard_.exchange(false); }

  /// `logger` is what FFmpeg passed to its log callback.
  static void report(const void* logger, bool is_corrupt_packet);

 private:
  const void* source_;
  bool minds_corrupt_packets_;
  std::atomic<bool> heard_ = false;
};

/// Returns the last error that FFmpeg logged on this thread since the previous call, which often says more
/// than its status code. Empty without `capture_ffmpeg_log`.
std::string take_ffmpeg_error();

}  // namespace vpipe::io
