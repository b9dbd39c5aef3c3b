#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "io/mux/container.hpp"
#include "vpipe/io/feed_output.hpp"

namespace vpipe::io {

/// What an output's name stands for.
struct Address {
  enum class Kind { recording, pipe, hls, url };

  /// Throws `Error` if it names no container or protocol for live video.
  Address(std::string output, PublishOptions publishing);

  std::string path;
  std::string name;  ///< The name for messages, which holds no password.
  PublishOptions options;
  Kind kind = Kind::url;
  Container container = raw_stream(options.codec);

  /// Returns how far apart the output needs key frames, if it is cut at them.
  [[nodiscard]] std::optional<std::int64_t> segment_length() const;
};

}  // namespace vpipe::io
