#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "vpipe/c/export.h"
#include "vpipe/io/feed_input.hpp"
#include "vpipe/settings.hpp"

namespace vpipe::io {

struct PublishOptions {
  std::string format{};  ///< See `WriterOptions::format`.
  /// Recordings are cut into files of this length. It is also the length of HLS segments, which is otherwise
  /// 2 s.
  std::optional<double> segment_s{};
  /// The oldest segments of a recording are deleted when all of them together take more bytes than this. It
  /// needs `segment_s`.
  std::optional<std::int64_t> keep_bytes{};
  double timeout_s = 5;  ///< A server that takes nothing for this long is lost.
  RtspTransport rtsp_transport = RtspTransport::tcp;
  /// A segment is deleted this long after it was last written, even while the source is down. It needs
  /// `segment_s`, and may go with `keep_bytes`.
  std::optional<double> keep_s{};
  Standard codec = Standard::h264;  ///< That of the video. A `Feed` takes it from its settings.
};

/// Throws `UsageError` for a value that is out of range.
VPIPE_API void validate(const PublishOptions& options);

struct OutputStatus {
  std::string name{};  ///< The output's name, which holds no password.
  bool up = false;
  std::int64_t reconnects = 0;
  /// Counts the frames that the output missed while it was stalled or down, and from then to the next key
  /// frame.
  std::int64_t frames_dropped = 0;
};

/// Throws the `Error` that a `Feed` would for an output that names no container or protocol for live video.
/// It touches no file.
VPIPE_API void require_live_output(const std::string& output, const PublishOptions& options = {});

}  // namespace vpipe::io
