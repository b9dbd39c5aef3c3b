#pragma once

#include <atomic>
#include <string>

#include "io/base/ffmpeg.hpp"
#include "io/files/descriptor.hpp"

namespace vpipe::io {

/// Feeds libavformat from a pipe. FFmpeg's own reading cannot be interrupted while the writer is silent.
class PipeInput {
 public:
  /// `path` names a FIFO, or is "-" for standard input. Reads fail soon after `stopping` is set.
  PipeInput(const std::string& path, const std::atomic<bool>& stopping);
  PipeInput(const PipeInput&) = delete;
  PipeInput& operator=(const PipeInput&) = delete;

  [[nodiscard]] AVIOContext* context() const { return context_.get(); }

 private:
  static int read(void* self, std::uint8_t* buffer, int size);

  const std::atomic<bool>& stopping_;
  Owned<AVIOContext> context_;
  Descriptor descriptor_;
};

}  // namespace vpipe::io
